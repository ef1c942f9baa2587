# Raw frames, packed for the console or the flash.

import os

FOLDER = "/recordings"
PLAN = "/recording.json"  # what the host asked for, until all of it is recorded
STOPPED = "/recording-stopped.json"  # says why a recording ended early


def has_files() -> bool:
    """Whether there is a plan to go on with, or an early stop to report."""
    names = os.listdir("/")
    return PLAN[1:] in names or STOPPED[1:] in names
