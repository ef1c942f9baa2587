# Raw frames, packed for the console or the flash.

import os

FOLDER = "/recordings"
PLAN = "/recording.json"
STOPPED = "/recording-stopped.json"  # says why a recording ended early


def has_files() -> bool:
    names = os.listdir("/")
    return PLAN[1:] in names or STOPPED[1:] in names
