"""How library code tells its caller that long work is moving, without printing."""

from collections.abc import Callable

Progress = Callable[[str, float, float], None]
"""Called with the task's name, how much of it is done, and how much there is."""


def silent(task: str, done: float, total: float) -> None:
    """The default `Progress`."""
