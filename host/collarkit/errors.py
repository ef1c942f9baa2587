"""The one error type that users see."""


class CollarError(Exception):
    """An expected failure. Its message is one line that names the cause and the next step."""
