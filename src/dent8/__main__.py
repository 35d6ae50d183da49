"""The `dent8` command."""

import gc
import sys


def main() -> None:
    # Imports make many objects and no garbage, and neither they nor the exit need look for any.
    gc.set_threshold(200_000)
    try:
        _run()
    finally:
        gc.freeze()


def _run() -> None:
    # An agent waits for its hooks, so they cannot wait for click to load.
    hook = [] if {"-h", "--help"} & set(sys.argv) else sys.argv[1:3]
    if hook == ["hook", "guard"]:
        from dent8.agents.guard.hook import main as guard

        sys.exit(guard(sys.argv[3:]))
    if hook == ["hook", "session-start"]:
        from dent8.cli.session_start import main as session_start

        sys.exit(session_start(sys.argv[3:]))

    from dent8.cli.main import run

    sys.exit(run(sys.argv[1:]))


if __name__ == "__main__":
    main()
