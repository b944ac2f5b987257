"""The dyneff command, killed with SIGKILL at a numbered point: just before or after one of its atomic renames."""

import os
import signal
import sys
from itertools import count
from pathlib import Path

from dyneff.cli import main

fatal, points, rename = int(sys.argv.pop(1)), count(), Path.replace


def point():
    if next(points) == fatal:
        os.kill(os.getpid(), signal.SIGKILL)


def mortal_rename(path, target):
    point()
    rename(path, target)
    point()


Path.replace = mortal_rename
main()
