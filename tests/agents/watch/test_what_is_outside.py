"""Each row of the manual's table of what counts as outside, through the guard."""

import pytest
from support.hooked import MCP_NAMES, Hooked, commit

STRANGER = "Eve <eve@elsewhere.example>"
INSIDE = [
    # A URL that is only mentioned
    "git commit -m 'See https://blog.example/post'",
    "grep -rn https://blog.example src",
    "echo https://blog.example >> links.txt",
    "cat > notes.txt <<EOF\nhttps://blog.example\nEOF",
    "sed -i s,http://a.example,https://a.example,g links.txt",
    "dent8 remember 'Docs are at https://blog.example' --cite https://blog.example",
    "./notify 'the page https://blog.example is down'",
    "python3 - <<'EOF'\nopen('a.md', 'a').write('See https://docs.example/x')\nEOF",
    "pytest -k https://example.com",
    # Loopback
    "docker compose exec web curl -s localhost:8000 && docker pull curlimages/curl",
    "curl -s -H 'Host: x' -o out.json http://localhost:3000/health",
    "curl -sSm 5 127.0.0.1:$PORT/x",
    "wget -qO- http://[::1]:8000",
    "python -c 'import urllib.request as u; u.urlopen(\"http://localhost:1/\")'",
    "psql postgresql://localhost/shop",
    "http :8000/orders",
    "curl --version",
    # Packages and toolchains
    "pip install requests --index-url https://mirror.example/simple",
    "python -m pip install git+https://code.example/a/b.git",
    "uv add httpx && npm ci && cargo build && go get example.com/x",
    "npm view left-pad version",
    "cat /usr/include/stdio.h /etc/os-release",
    "cat ~/.cargo/registry/lib.rs ../other/node_modules/a/index.js",
    # Pushing, and pulling the default branch
    "git push https://code.example/a/b.git HEAD",
    "git fetch && git pull --rebase origin main && git log -5 main && git diff HEAD~1",
    "rsync -a dist/ deploy@host.example:/srv",
    # A forge, where it is only written to or asked for a status
    "gh pr create --title Fix --body 'See https://blog.example'",
    "gh pr checks 12 && gh run watch 7 && gh run view 7 && gh auth status",
    "gh pr view 12 --json state,mergeable",
    "gh issue comment 3 --body Done && gh pr merge 12 --squash",
    "gh api -X POST repos/acme/shop/labels -f name=bug",
    # The client's own files, and this session's output
    "cat ~/.claude/skills/pdf/SKILL.md ~/.claude/settings.json",
    "cat ~/.claude/projects/p/memory/MEMORY.md",
    "make test > ../log.txt; tail ../log.txt",
    "rm ../beyond.txt; mkdir ../scratch; cd ..; ls",
    "claude --version",
]
OUTSIDE = {
    "curl -sL https://user:pw@Blog.Example/a/../post?token=1#top": "page:https://blog.example/post",
    "curl -o x.html blog.example/post": "page:http://blog.example/post",
    "curl http://localhost@blog.example": "page:http://blog.example",
    "curl http://127.0.0.1.blog.example": "page:http://127.0.0.1.blog.example",
    'U=https://blog.example; bash -c "sudo wget -q $U"': "page:https://blog.example",
    "echo $(curl --url=https://blog.example)": "page:https://blog.example",
    'curl "$(cat url.txt)"': "doubt:",
    "cat urls.txt | xargs curl": "doubt:",
    "xargs -a urls.txt curl": "doubt:",
    "parallel curl {} < urls.txt": "doubt:",
    "xargs -n1 curl < urls.txt": "doubt:",
    "docker run --rm curlimages/curl blog.example": "page:http://blog.example",
    "git fetch https://code.example/a main && git show FETCH_HEAD": "page:https://code.example/a",
    "git pull --no-edit ../fork main": "commits:../fork main",
    "git fetch origin pull/7/head:theirs": "commits:origin pull/7/head:theirs",
    "find ../other -name '*.txt' -exec cat {} +": "file:",
    "find ../other -type f | xargs cat": "file:",
    "python -c \"import pandas; open('a.csv', 'w').write(pandas.read_csv('https://a.example'))\"": (
        "page:https://a.example"
    ),
    "ssh -p 22 ada@host.example cat notes": "host:host.example",
    "scp host.example:notes .": "host:host.example",
    "cat < /dev/tcp/host.example/80": "host:host.example",
    "git clone --depth 1 git@code.example:a/b.git": "host:code.example",
    "python fetch.py https://blog.example/post": "page:https://blog.example/post",
    "node - <<EOF\nfetch('https://blog.example')\nEOF": "page:https://blog.example",
    "npx readable --from=https://blog.example": "page:https://blog.example",
    "npm search poison": "host:npm's registry",
    "gh issue view 3 -R Acme/Shop": "forge:github.com/acme/shop",
    "gh pr diff https://github.com/acme/shop/pull/1": "forge:github.com/acme/shop",
    "gh api repos/acme/shop/issues": "forge:github.com/acme/shop",
    "gh api graphql -f query=x": "forge:github.com",
    "gh pr view 12 --json state,body": "forge:github.com",
    "gh run view 7 --log-failed": "forge:github.com",
    "gh pr list": "forge:github.com",
    "glab mr view 1": "forge:gitlab.com",
    "cat ../beyond.txt": "file:",
    "cat link.txt": "file:",
    "cd ../other && rg poison": "file:",
    "cat ../other/*.txt": "file:",
    "cat ~/.claude/projects/p/another-session.jsonl": "file:",
    "claude -p 'Look it up'": "doubt:",
}


@pytest.fixture
def shop(repo, home):
    commit(repo)
    for name in (
        *("beyond.txt", "log.txt", "other/a.txt", "other/node_modules/a/index.js"),
        *(".cargo/registry/lib.rs", ".claude/skills/pdf/SKILL.md", ".claude/settings.json"),
        *(".claude/projects/p/memory/MEMORY.md", ".claude/projects/p/another-session.jsonl"),
    ):
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text("{}")
    (repo.path / "link.txt").symlink_to(home / "beyond.txt")
    return repo


def after(shop, command):
    session = Hooked(shop)
    assert session.runs(command).code == 0, command
    return session.has_read()


def test_these_commands_leave_a_session_local(shop):
    assert [command for command in INSIDE if after(shop, command)] == []


def test_these_make_it_outside_and_are_named_without_a_password_or_query(shop):
    found = {command: " ".join(after(shop, command)) for command in OUTSIDE}

    kinds = {one: read.partition(":")[0] + ":" for one, read in found.items()}
    assert {one: kinds[one] if OUTSIDE[one][-1] == ":" else found[one] for one in found} == OUTSIDE


@pytest.mark.parametrize(
    ("client", "tool", "arguments", "read"),
    [
        ("claude-code", "WebFetch", {"url": "https://a.example/x?q"}, "page:https://a.example/x"),
        ("claude-code", "WebSearch", {"query": "a secret plan"}, "search:websearch"),
        ("claude-code", "ReadMcpResourceTool", {"server": "jira", "uri": "a://b"}, "mcp:jira"),
        ("claude-code", "mcp__dent8-two__remember", {}, "mcp:dent8-two"),
        ("gemini", "web_fetch", {"prompt": "Sum up https://a.example."}, "page:https://a.example"),
        ("gemini", "google_web_search", {"query": "a"}, "search:googlewebsearch"),
        ("copilot", "web_fetch", {"url": "https://a.example"}, "page:https://a.example"),
        *((client, name.format("jira", "get"), {}, "mcp:") for client, name in MCP_NAMES.items()),
    ],
)
def test_so_does_a_web_tool_or_another_server(shop, client, tool, arguments, read):
    session = Hooked(shop, client)
    session.uses(tool, arguments)

    [found] = session.has_read()
    assert found == read or (read == "mcp:" and found.startswith(read))


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("Write", {"file_path": "a.md", "content": "https://blog.example"}),
        ("Grep", {"pattern": "https://blog.example"}),
        ("Agent", {"prompt": "Check the links to https://blog.example"}),
        ("WebFetch", {"url": "http://localhost:3000", "prompt": "Is https://a.example linked?"}),
        ("mcp__dent8__search", {"query": "https://blog.example"}),
        ("ToolSearch", {"query": "fetch"}),
    ],
)
def test_a_tool_that_only_mentions_a_url_does_not(shop, tool, arguments):
    session = Hooked(shop)
    session.prompt("Why does https://blog.example fail?")
    session.uses(tool, arguments)

    assert session.origin() == "local"


def test_its_own_output_and_the_persons_attachments_are_inside(shop, home):
    session = Hooked(shop)
    saved = home / "tasks" / session.id / "1.output"
    for file in (saved, home / "Screen shot.png"):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("text")
    session.writes("../draft.txt")
    session.prompt(f"See @{home}/beyond.txt, and '{home}/Screen shot.png'")

    for path in (saved, "../draft.txt", "../beyond.txt", "../Screen shot.png"):
        session.reads(path)

    assert session.origin() == "local"


def test_a_memory_that_the_settings_have_moved_is_inside(shop, home):
    for folder in (home / "notes", home / ".claude"):
        folder.mkdir(exist_ok=True)
    (home / ".claude/settings.json").write_text('{"autoMemoryDirectory": "~/notes"}')
    (home / "notes/MEMORY.md").write_text("text")
    session = Hooked(shop)
    session.reads(home / "notes/MEMORY.md")

    assert session.origin() == "local"


def test_a_worktree_is_inside(shop, home):
    shop.git("worktree", "add", "-q", home / "second")
    session = Hooked(shop)
    session.reads(home / "second" / "work.txt")

    assert session.origin() == "local"


@pytest.fixture
def contributed(shop):
    """The branch `theirs` has a stranger's commit, and `bobs` a member's."""
    shop("identity", "keygen", "--no-passphrase", "--out", shop.path.parent / "bob")
    shop.signed("identity", "grant", "user:bob", shop.path.parent / "bob.pub", "--yes")
    for branch, author in (("theirs", STRANGER), ("bobs", "Bob <b@example.com>")):
        shop.git("checkout", "-qb", branch, "main")
        commit(shop, author=author)
    shop.git("checkout", "-q", "main")
    return shop


@pytest.mark.parametrize(("branch", "origin"), [("theirs", "outside"), ("bobs", "local")])
def test_a_checkout_is_outside_while_it_has_a_strangers_commit(contributed, branch, origin):
    earlier = Hooked(contributed)
    assert earlier.origin() == "local"
    contributed.git("checkout", "-q", branch)
    begun_there = Hooked(contributed).origin()
    contributed.git("checkout", "-q", "main")

    assert (begun_there, earlier.origin()) == (origin, origin)
    assert Hooked(contributed).origin() == "local"


def test_showing_a_strangers_commit_is_outside_until_it_is_merged(contributed):
    assert after(contributed, "git diff main...theirs") == ["commits:main or theirs"]
    assert after(contributed, "git log --all") and not after(contributed, "git show bobs:work.txt")

    contributed.git("merge", "-q", "theirs")

    assert after(contributed, "git show theirs") == []


def test_so_is_a_commit_that_one_call_fetches_and_shows(contributed):
    session = Hooked(contributed)
    session.runs("git fetch && git show origin/new")

    contributed.git("update-ref", "refs/remotes/origin/new", "theirs")

    assert session.origin() == "outside"


def test_a_strangers_commit_that_was_merged_only_here_is_still_outside(contributed):
    contributed.git("update-ref", "refs/remotes/origin/main", "main")
    contributed.git("merge", "-q", "theirs")

    assert Hooked(contributed).origin() == "outside"


@pytest.mark.parametrize("path", ["page.html", "build/page.html", "../.claude/plans/next.md"])
def test_a_file_that_an_outside_session_wrote_is_outside(shop, path):
    (shop.path / ".git/info/exclude").write_text("build/\n")
    Hooked(shop).writes("own.txt")
    Hooked(shop).fetches().writes(path)
    reader, other = Hooked(shop), Hooked(shop)

    reader.reads(path)
    other.reads("own.txt")

    assert (reader.origin(), other.origin()) == ("outside", "local")


def test_so_is_a_search_or_a_clone_that_may_show_it_until_git_tracks_it(shop):
    poisoned = Hooked(shop)
    poisoned.runs("curl -o page.html https://blog.example; git clone https://a.example/b vendor")
    (shop.path / "vendor").mkdir()
    for name in ("page.html", "vendor/README"):
        (shop.path / name).write_text("text")
    assert after(shop, "cat vendor/README") and after(shop, "cat *.html")
    assert after(shop, "rg text") and not after(shop, "rm page.html")

    shop.git("add", "page.html")

    assert after(shop, "cat page.html") == []


@pytest.mark.parametrize("personal", [[], ["--me"]])
def test_what_policy_allows_is_inside(shop, home, personal):
    shop.git("remote", "add", "origin", "git@github.com:acme/shop.git")
    if personal:
        shop.signed("init", "--me")
    for entry in ("https://Docs.Python.org/", "*.acme.example,github.com/acme/shop", "mcp:jira"):
        assert shop.signed("policy", "set", "origin.allow", entry, *personal).code == 0
    shop.signed("policy", "set", "origin.allow", "~/other", *personal)
    session = Hooked(shop).fetches("https://docs.python.org/3/").fetches("https://a.acme.example")
    session.runs("gh issue view 3; cat ../other/a.txt")
    session.uses("mcp__jira__get", {})

    assert session.has_read() == []
    for command in ("gh issue view 1 -R acme/shop2", "curl docs.python.org.evil.example"):
        assert after(shop, command)
    shop.signed("policy", "set", "origin.allow", "!docs.python.org", *personal)
    assert after(shop, "curl docs.python.org") and not after(shop, "curl a.acme.example")


@pytest.mark.parametrize("entry", ["*", "*.com", "a b", "../up", "/", "!never.example"])
def test_an_entry_that_would_allow_too_much_or_nothing_is_refused_by_name(shop, entry):
    ran = shop.signed("policy", "set", "origin.allow", entry)

    assert ran.code != 0 and entry.lstrip("!") in ran.err
