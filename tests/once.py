"""Slow work that is done once in a run, however many processes the tests are spread over."""

import functools
import hashlib
import pickle

from filelock import FileLock

folder = None  # conftest.py names one that belongs to this run


def once(function):
    """Like `functools.cache`, for results that can be pickled and arguments with a steady repr."""

    @functools.cache
    def shared(*arguments, **keywords):
        call = repr((function.__module__, function.__name__, arguments, keywords))
        path = folder / f"once-{hashlib.sha256(call.encode()).hexdigest()[:16]}"
        with FileLock(f"{path}.lock"):
            if not path.exists():
                path.write_bytes(pickle.dumps(function(*arguments, **keywords)))
            return pickle.loads(path.read_bytes())

    return shared
