"""The `dent8` command."""

import gc
import os
import sys


def main() -> None:
    # Imports make many objects and no garbage, and neither they nor the exit need look for any.
    gc.set_threshold(200_000)
    try:
        _run()
    finally:
        gc.freeze()


def _run() -> None:
    if sys.platform == "win32":
        from dent8.platforms import NEEDS_WSL

        print(NEEDS_WSL, file=sys.stderr)
        # Some agents deny every tool call when a hook fails.
        sys.exit(0 if sys.argv[1:2] == ["hook"] else 1)

    # An agent waits for its hooks, so they cannot wait for click to load.
    if sys.argv[1:2] == ["hook"] and not {"-h", "--help"} & set(sys.argv):
        from dent8 import hooks

        if sys.argv[2:] and sys.argv[2] in hooks.JOBS:
            code = hooks.run(sys.argv[2], sys.argv[3:])
            _end_at_once(code)
            sys.exit(code)

    import atexit

    codes: list[int] = []

    # Python waits for threads, and then calls the newest exit handler first. So this one is last.
    @atexit.register
    def end() -> None:
        if codes:
            _end_at_once(codes[0])

    from dent8.cli.main import run

    codes.append(run(sys.argv[1:]))
    sys.exit(codes[0])


def _end_at_once(code: int) -> None:
    """Tidying the interpreter away would be a tenth of a command's time."""
    try:
        sys.stdout.flush()
        sys.stderr.flush()
    except (OSError, ValueError, AttributeError):
        return  # Python knows how to end with a stream that is closed or broken
    os._exit(code)


if __name__ == "__main__":
    main()
