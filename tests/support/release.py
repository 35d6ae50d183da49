"""The real release 0.1.0, which `make test-released` installs."""

import os
import subprocess
from pathlib import Path

from support.shell import Ran
from support.team import Member

RELEASED = Path(os.environ["PYTEST_RELEASED"])  # the bin folder of its environment


class OnTheRelease(Member):
    def __call__(self, *arguments):
        done = subprocess.run(
            [RELEASED / "dent8", *map(str, arguments)],
            cwd=self.path,
            env=os.environ | self.environment,
            input="",
            capture_output=True,
            text=True,
        )
        return Ran(done.returncode, done.stdout, done.stderr)

    def upgrades_dent8(self):
        return Member(self.home)


def succeeds(ran):
    assert ran.code == 0, ran
    return ran.out
