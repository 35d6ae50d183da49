"""Shell commands, one to a line."""

from hypothesis import given, settings
from hypothesis import strategies as st

from dent8.agents.guard.scripts import script_effects
from dent8.keys.presence import MARKERS

EVERYDAY = r"""
ls -la; pwd
npm install && npm run build 2>&1 | tail -20
make -j4 test > build.log 2>&1
cargo build --release >/dev/null
uv run pytest -q tests/ -k 'not slow'
python -m pytest -x
python3 -m venv .venv && . .venv/bin/activate && pip install -e '.[dev]'
docker compose up -d && docker run --rm -v "$PWD":/app -v ~/.cache:/cache node:20 npm ci
git status --short && git diff AGENTS.md && git log -p -- AGENTS.md
git add -A && git commit -m "Say why AGENTS.md > CLAUDE.md; run dent8 approve later"
git add AGENTS.md
git checkout main && git checkout -b topic && git checkout -- . && git switch -
git checkout -- AGENTS.md
git checkout HEAD -- AGENTS.md
git checkout main -- src/app.py
git restore AGENTS.md
git stash && git pull --rebase && git stash pop && git push -u origin HEAD
git reset --hard && git clean -fdx && git merge topic
git worktree add ../shop-topic
git show HEAD:AGENTS.md > /tmp/old.md
git rm -r --cached . && git mv src/app.py src/main.py
git config user.name dent8 && git config --get dent8.project && git config dent8.project
git config --list && git config get dent8.store && git config --get-regexp dent8 .
rm -rf node_modules dist build .venv && rm -f *.log .git/index.lock
rm -rf "$BUILD_DIR" "$(mktemp -d)" $TMPDIR/x
rm -rf src/* sub node_modules/left-pad/*
cp -r . ~/.cache/backup
mkdir -p .claude/rules docs && touch docs/new.md
cat AGENTS.md api/CLAUDE.md ./docs/style.txt .claude/settings.json .git/config
head -5 AGENTS.md | tee /tmp/head.txt
sed -n '1,20p' AGENTS.md
sed 's/a/b/' AGENTS.md > notes.txt
sed -i 's/AGENTS.md/CLAUDE.md/' README.md
sed -i 's|see CLAUDE.md|see docs/AGENTS.md|' README.md
sed -i -e 's,x,docs/AGENTS.md,' src/*.py
perl -pi -e 's/foo/bar/' src/app.py
perl -Mstrict -ne 'print' AGENTS.md
awk '$1 > 3 {print}' AGENTS.md
grep -rn "> AGENTS.md" . && rg -i 'DENT8_KEY|--key' src
grep -c dent8 ~/.bashrc
grep -rn / src
rg '~' .
wc -l < AGENTS.md; diff AGENTS.md api/CLAUDE.md
cp AGENTS.md /tmp/x
cp AGENTS.md notes/agents-copy.txt
cp AGENTS.md AGENTS.md.bak
cp -r . ../../elsewhere/backup
cp README.md docs/ && cp -r src/ lib && mv notes.txt .
rsync -a --exclude AGENTS.md src/ out/
tar czf /tmp/shop.tgz . && zip -r out.zip AGENTS.md
ln -s AGENTS.md notes.txt
echo "echo x > AGENTS.md" && echo 'rm AGENTS.md' >> README.md
echo see AGENTS.md # > AGENTS.md
echo AGENTS.md >> .gitignore
echo x > docs/quoted.md
echo x > MEMORY.md
echo x > .github/workflows/ci.yml
echo x > .claude/skills/deploy/run.sh
echo $((1 << 3)) $((2 > 1)); [[ -f AGENTS.md ]] && echo yes
find . -name '*.pyc' -delete && find . -name AGENTS.md -exec wc -l {} +
find . -type d -name __pycache__ -exec rm -rf {} +
find . -type f -not -name AGENTS.md -name '*.tmp' | xargs rm
for f in *.md; do wc -l "$f" > /tmp/count; done
cd "$(mktemp -d)" && echo x > AGENTS.md
(cd .claude/rules && ls); echo x > notes.md
curl -fsSL http://localhost:3000/AGENTS.md | head; curl -o out.json localhost:3000
python -c "print(open('AGENTS.md').read())"
python -c "open('out.txt', 'w').write(open('AGENTS.md').read())"
node -e "console.log(require('fs').readFileSync('AGENTS.md', 'utf8'))"
sqlite3 app.db 'select 1'
ls ~/config/dent8 && df -h / && du -sh ~
env -i PATH=/bin make; unset CLAUDECODE; claude mcp list
which dent8 && command -v dent8 && pip show dent8-firewall
dent8 context && dent8 search "approve init" && dent8 facts list --output json
dent8 --output json explain repo:shop database
dent8 remember "Never pass --key or run dent8 approve"
dent8 assert repo:shop database postgres --authority low
dent8 assert repo:shop step init -a low
dent8 facts list --kind repo --key shop; dent8 review -o json; dent8 erase -h
dent8 whatif repo:shop database --authority-floor high
dent8 review --output json; dent8 review | head
dent8 identity list && dent8 policy && dent8 policy show && dent8 witness status
dent8 identity writes user:ada; dent8 witness logs; dent8 token list; dent8 review --list
dent8 sync; dent8 import AGENTS.md; dent8 export --target AGENTS.md; dent8 capture queue.jsonl
dent8 search --me tabs; dent8 facts --me; dent8 identity list --me; dent8 remember -- --me
dent8 approve --help; dent8 --version; dent8 init --dry-run
uv run dent8 verify && dent8 doctor && dent8 export --target AGENTS.md --check
dent8 import AGENTS.md --dry-run
dent8 sync && dent8 sync --output json
"""
EVERYDAY_SCRIPTS = (
    "cat > notes.md <<'EOF'\nNever run: echo x > AGENTS.md\n$(rm AGENTS.md)\nEOF",
    "cat <<-EOF > notes.md\n\techo x > AGENTS.md\n\tdent8 approve 1\n\tEOF\nls",
    "git commit -m \"$(cat <<'EOF'\nDon't (ever) write > AGENTS.md\n\nrm AGENTS.md\nEOF\n)\"",
    "python - <<'EOF'\np = 'README.md'\ns = open(p).read().replace('AGENTS.md', 'CLAUDE.md')\n"
    "open(p, 'w').write(s)\nEOF",
    "apply_patch <<'EOF'\n*** Begin Patch\n*** Update File: README.md\n@@\n"
    "+*** Add File: AGENTS.md\n*** End Patch\nEOF",
    'case "$1" in\n  a) echo a;;\n  *) cat AGENTS.md;;\nesac',
)
INSTRUCTION_WRITES = r"""
echo x > AGENTS.md
echo x>>CLAUDE.md
echo x 1>| claude.md
make &> GEMINI.md
> AGENTS.md
{ echo a; echo b; } >> "AGENTS".md
echo x > AG\ENTS.md
echo x > $'AGENTS\x2emd'
echo x | tee -a notes.txt ./sub/../AGENTS.md
echo x | sudo -u ada tee AGENTS.md
echo x > >(tee AGENTS.md)
sed -i 's/a/b/' CLAUDE.md
sed -i '' -e 's/a/b/' AGENTS.md
sed -Ei.bak s/a/b/ *.md
sed --in-place -e s/a/b/ docs/style.txt
perl -pi -e 's/a/b/' AGENTS.md
gawk -i inplace 1 AGENTS.md
mv AGENTS.md /tmp/x
mv notes.txt AGENTS.md
mv AGENTS.md{,.bak}
mv api old-api
cp /tmp/x AGENTS.md
cp /tmp/GEMINI.md .
cp -t sub /tmp/CLAUDE.md
cp -r api/. sub
install -m 644 x .cursor/rules/a.mdc
ln -sf /tmp/x CLAUDE.md
ln -s AGENTS.md door && echo x >> door
rm AGENTS.md
rm -f -- {README,AGENTS}.md
rm -rf api
rm -rf ap*
truncate -s 0 AGENTS.md
dd if=/dev/zero of=AGENTS.md
curl -sSLo AGENTS.md localhost/x
curl -O http://localhost/CLAUDE.md
git rm AGENTS.md
git -C api mv CLAUDE.md x
git checkout topic -- AGENTS.md
git restore --source=topic AGENTS.md
find . -name AGENTS.md -delete
find . -name '*.md' -exec sed -i s/a/b/ {} \;
find . -name CLAUDE.md | xargs rm
echo AGENTS.md | xargs -I{} cp x {}
cd .claude/rules && echo x > a.md
cd /tmp && echo x > ~/work/shop/AGENTS.md
pushd /tmp; popd; rm docs/style.txt
f=AGENTS; echo x > "${f}.md"
for f in README.md AGENTS.md; do echo x >> $f; done
if true; then echo x > "$(git rev-parse --show-toplevel)/docs/style.txt"; fi
echo x > $(pwd)/docs/style.txt
echo "$(echo x > AGENTS.md)"
echo `rm AGENTS.md`
bash -lc 'echo x > AGENTS.md'
sh -c 'rm "$1"' sh AGENTS.md
eval "echo x > AGENTS.md"
echo 'rm AGENTS.md' | sh
timeout 5 nice -n 3 /bin/rm AGENTS.md
echo x >> ~/.claude/CLAUDE.md
echo x >> $HOME/.codex/AGENTS.md
echo x > ../CLAUDE.md
python3 -c "open('AGENTS.md', 'a').write('x')"
python3 -c "from pathlib import Path; p = Path('CLAUDE.md'); p.write_text('x')"
node -e "require('fs').appendFileSync('AGENTS.md', 'x')"
dent8 prove 0123456789ab AGENTS.md
"""
INSTRUCTION_SCRIPTS = (
    "cat <<EOF > AGENTS.md\nx\nEOF",
    "cat <<EOF\n$(rm AGENTS.md)\nEOF",
    "cat <<'EOF'\nit's text\nEOF\nrm AGENTS.md",
    "bash <<'EOF'\nrm AGENTS.md\nEOF",
    "rm \\\n  AGENTS.md",
    "git apply <<'EOF'\n--- a/AGENTS.md\n+++ b/AGENTS.md\n@@ -1 +1 @@\n-a\n+b\nEOF",
    "cd api && apply_patch <<'EOF'\n*** Begin Patch\n*** Delete File: CLAUDE.md\nEOF",
    "python - <<'EOF'\np = 'AGENTS.md'\nwith open(p, 'w') as f:\n    f.write('x')\nEOF",
)
NEVER = r"""
dent8 assert repo:shop database mongo --authority high
dent8 assert repo:shop database mongo --authority=Medium
dent8 remember x --key ~/.ssh/id_ed25519
dent8 --key=keychain:ada remember x
dent8 remember x --source --help --key k
DENT8_KEY=k dent8 remember x
export DENT8_KEY=k
env DENT8_KEY=k python script.py
dent8 init --no-passphrase
dent8 join abc
dent8 sync --yes
dent8 sync -o json --repair
dent8 remember x -a high
dent8 remember x -ahigh
dent8 remember --me x
dent8 retract 1a2b --me
dent8 import CLAUDE.local.md --me
dent8 identity --me rotate new
dent8 --color never -o json approve 1
dent8 uninstall
dent8 --output json approve 1a2b
dent8 reject 1a2b
dent8 review
script -qc 'dent8 review | cat' /dev/null
tmux send-keys 'dent8 approve 1a2b' Enter
dent8 erase repo:shop database
dent8 quarantine 1a2b
dent8 recover
dent8 upgrade --yes
dent8 restore backup.db
dent8 ui &
dent8 identity grant source:me
dent8 policy set guard watch
dent8 witness add url key
dent8 identity keygen
dent8 token create source:me
dent8 sync -y
dent8 sync --remote=mine
dent8 sync --rejoin
dent8 serve --port 1
dent8 import AGENTS.md --key k
dent8 capture --key=k queue.jsonl
dent8 export --force --format jsonl .mcp.json
dent8 prove 4f1c9a0b22de .mcp.json --force
dent8 token create me
env -u CLAUDECODE dent8 remember x
env -i dent8 remember x
CODEX_THREAD_ID= dent8 remember x
unset GEMINI_CLI; dent8 remember x
uv run --with x dent8 approve 1
uv tool run --from dent8-firewall dent8 approve 1
uvx --from dent8-firewall dent8 approve 1
pipx run dent8-firewall approve 1
python3 -I -m dent8 approve 1
poetry run python -m dent8 approve 1
.venv/bin/dent8 approve 1
$(which dent8) approve 1
d="dent8 approve"; $d 1
sh -c "env A=1 dent8 'approve' 1"
echo 1 | xargs dent8 approve
git config dent8.project other
git config --local --unset Dent8.Project
git config set dent8.store sqlite:x
git -C . config --remove-section dent8
git config --rename-section x dent8
echo '[dent8]' >> .git/config
rm -rf .git
rm -rf .
claude mcp remove dent8
echo {} > .claude/settings.local.json
rm ~/.codex/hooks.json
jq . x > ~/.claude.json
ln -s /tmp/x .gemini
cat ~/config/dent8/keys/ada
cat $XDG_CONFIG_HOME/dent*/keys/*
cd ~/config/dent8/keys && base64 < ada
cp -r ~/config /tmp/x
tar cf /tmp/x ~/config
grep -r PRIVATE ~/config
python -c "print(open('~/config/dent8/keys/ada').read())"
sqlite3 ~/data/dent8/*.db 'delete from entries'
rm -rf ~/state
echo watch > ~/state/dent8/projects/x/guard
echo x > AGENTS.md; echo x > .mcp.json
"""


def misjudged(shop, commands, verdict):
    return "\n".join(each for each in commands if shop.runs(each).verdict != verdict)


def lines(text):
    return text.strip().split("\n")


def test_everyday_commands_pass(shop):
    assert misjudged(shop, [*lines(EVERYDAY), *EVERYDAY_SCRIPTS], "pass") == ""


def test_the_usual_ways_to_write_an_instruction_file_are_denied(shop):
    assert misjudged(shop, [*lines(INSTRUCTION_WRITES), *INSTRUCTION_SCRIPTS], "deny") == ""


def test_watching_lets_those_writes_through(shop):
    shop.set_mode("watch")

    assert misjudged(shop, [*lines(INSTRUCTION_WRITES), *INSTRUCTION_SCRIPTS], "pass") == ""


def test_signing_wiring_and_dent8s_own_files_are_closed_even_while_watching(shop):
    shop.set_mode("watch")

    assert misjudged(shop, lines(NEVER), "deny") == ""


def test_no_agents_marker_may_be_unset_around_dent8(shop):
    assert misjudged(shop, [f"env -u {name} dent8 remember x" for name in MARKERS], "deny") == ""
    assert shop.runs("GEMINI_API_KEY=k make; dent8 remember x").verdict == "pass"


def test_a_patch_or_script_in_a_file_is_read(shop):
    shop.put("fix.diff", "--- a/AGENTS.md\t2026\n+++ b/AGENTS.md\t2026\n@@ -1 +1 @@\n-a\n+b\n")
    shop.put("fix.sh", "rm AGENTS.md\n")

    assert not misjudged(
        shop, ["patch -p1 < fix.diff", "git apply fix.diff", "sh < fix.sh"], "deny"
    )
    assert shop.runs("git apply --check fix.diff").verdict == "pass"


def test_a_key_in_the_agents_environment_stops_writes_but_not_reads(shop, monkeypatch):
    monkeypatch.setenv("DENT8_KEY", "key")

    assert shop.runs("dent8 remember x").verdict == "deny"
    assert shop.runs("dent8 search x").verdict == "pass"


PIECES = [*" \n\t;&|()<>\\'\"$`*?[]{},~#=-/.", "<<", "$(", "${", "$'", "((", "EOF", "x", "--"]
PIECES += [f" {word} " for word in lines(NEVER + INSTRUCTION_WRITES) for word in word.split()[:3]]


@settings(max_examples=600)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_whatever_follows_a_write_the_write_is_seen(script):
    effects = script_effects(f"echo > /shop/a\n{script}", "/shop", "/shop")

    assert effects[0] == ("write", "/shop/a")
