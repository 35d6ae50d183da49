"""The `dent8` command."""

import sys


def main() -> None:
    # The guard runs before every tool call of an agent, and cannot wait for click to load.
    if sys.argv[1:3] == ["hook", "guard"] and not {"-h", "--help"} & set(sys.argv):
        from dent8.agents.guard import main as guard

        sys.exit(guard(sys.argv[3:]))

    from dent8.cli.main import run

    sys.exit(run(sys.argv[1:]))


if __name__ == "__main__":
    main()
