"""Each way to write a command that a `run:` pattern may have in mind.

`python3 -m pip -q install x` is also `pip install x`, and `git -C api push` also `git push`. A
command has a few spellings at most, so matching stays linear in its length.
"""

from dent8.agents.guard.effects import Run
from dent8.agents.guard.shell import WILD, split_options

# By program, the options that come before its subcommand and take a value.
GLOBAL_OPTIONS = {
    "aws": "--profile --region --output --endpoint-url --query",
    "bun": "--cwd --filter",
    "cargo": "-C -Z --config --color",
    "docker": "-c -H -l --config --context --host --log-level",
    "gcloud": "--project --account --configuration --format",
    "gh": "-R --repo",
    "git": "-C -c --git-dir --work-tree --namespace --config-env",
    "helm": "-n --namespace --kube-context --kubeconfig",
    "kubectl": "-n -s --namespace --context --cluster --kubeconfig --server --user --as",
    "make": "-C -f -I --directory --file",
    "npm": "-C -w --prefix --workspace --registry --loglevel --cache",
    "pip": "--cache-dir --cert --log --proxy --python --retries --timeout --trusted-host",
    "pnpm": "-C -F --dir --filter",
    "poetry": "-C -P --directory --project",
    "terraform": "",
    "uv": "--directory --project --config-file --cache-dir",
    "yarn": "--cwd",
}
_OTHER_NAMES = {
    "npm": {"i": "install", "add": "install", "un": "uninstall", "rm": "uninstall", "t": "test"},
    "pnpm": {"i": "install", "rm": "remove"},
    "bun": {"i": "install"},
}
# Their arguments are text, so only a pattern that names the program is about them.
_MENTIONING = "echo printf grep egrep fgrep rg ag sed awk man which type whereis test jq"
_TAKE_MESSAGES = ("git", "gh", "glab")
_BEFORE_A_MESSAGE = "-m -am -sm -nm -anm --message --body --title --notes --description --grep"
_MAY_TAKE_A_MESSAGE = "-b -t -S -G"
_NO_BUNDLES = ("-uno", "-uall")  # one option and its value
_OF_COMPOSE = "-f -p --file --project-name --profile --env-file --project-directory"
_OF_RM = {"--recursive": "-r", "--force": "-f"}


def spelt_commands(runs: list[Run]) -> list[tuple[str, str, bool]]:
    """Each spelling, with the command as it was typed and whether that only mentions things."""
    spelt: dict[str, tuple[str, str, bool]] = {}
    for run in runs:
        arguments = [word.replace(WILD, "") for word in run.arguments]
        typed = " ".join([run.name, *arguments])
        # What a wrapper runs is listed by itself, and may be text.
        only_mentions = run.wraps or run.name in _MENTIONING.split()
        names = _names(run.name)
        for words in _argument_lists(names[-1], arguments, run):
            for name in names:
                text = " ".join(" ".join([name, *words]).split())
                spelt.setdefault(text, (text, typed, only_mentions))
    return list(spelt.values())


def _names(name: str) -> list[str]:
    """The barest comes last."""
    names = [name, name.partition("@")[0].partition("==")[0] or name]
    if name.startswith(("pip", "python")):
        names += [name.partition(".")[0], name.rstrip("0123456789.")]
    return list(dict.fromkeys(names))


def _argument_lists(name: str, arguments: list[str], run: Run) -> list[list[str]]:
    if name == "rm":
        usual = (word.replace("R", "r") if word.startswith("-") else word for word in arguments)
        shortened = [_OF_RM.get(word, word) for word in usual]
        return [arguments, shortened, split_options(arguments, "")[1]]
    if name not in GLOBAL_OPTIONS:
        # Whether an option takes the next word is not known, so both readings are tried.
        as_flags = split_options(arguments, "")[1]
        with_values = split_options(arguments, " ".join(arguments[:8]))[1]
        return [arguments, as_flags, with_values]
    if name == "cargo" and arguments[:1] and arguments[0].startswith("+"):
        arguments = arguments[1:]
    options, rest = split_options(arguments, GLOBAL_OPTIONS[name])
    if rest[-1:] == ["--help"] and not any(word.startswith("-") for word in rest[:-1]):
        return []
    if name in _TAKE_MESSAGES:
        rest = _without_messages(rest)
    lists = [options + rest, rest, rest + options]
    if rest and rest[0] in _OTHER_NAMES.get(name, {}):
        lists.append([_OTHER_NAMES[name][rest[0]], *rest[1:], *options])
    if rest[1:] and rest[1].startswith("-") and name != "git":  # as in `docker compose -f x down`
        lists.append(
            [rest[0], *split_options(rest[1:], f"{_OF_COMPOSE} {GLOBAL_OPTIONS[name]}")[1]]
        )
    # Of a plain `git push`, only the checkout says where it goes.
    lists += [["push", remote, branch] for remote, branch in run.pushes]
    if run.pushes and any(word.startswith("+") for word in rest):
        lists.append(["push", "--force", *rest[1:]])
    return lists


def _without_messages(arguments: list[str]) -> list[str]:
    if arguments[:1] in (["checkout"], ["switch"], ["branch"], ["worktree"]):
        return arguments  # for these the same letters take a branch
    valued, may_be_valued = _BEFORE_A_MESSAGE.split(), _MAY_TAKE_A_MESSAGE.split()
    kept = []
    for before, word in zip(["", *arguments], arguments, strict=False):
        is_option = word.startswith("-") and " " not in word
        if before in valued or (before in may_be_valued and not is_option) or word in _NO_BUNDLES:
            continue
        flags, takes_one, _ = word.partition("m")
        if takes_one and flags.startswith("-") and not flags[1:].strip("anqsv"):
            word = f"{flags}m"  # as in `-nm"fix"`
        elif word.partition("=")[0] in valued:
            word = word.partition("=")[0]
        kept.append(word)
    if kept[:1] == ["grep"]:
        return kept[:1]
    return kept
