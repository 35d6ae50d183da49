"""`dent8 demo`."""

from dent8.cli.output import answer, command
from dent8.evals.demo import play, tell


@command("demo", example="dent8 demo")
def demo() -> None:
    """Watch a signed decision survive an agent, in a temporary project."""
    story = play()
    answer(story, tell(story))
