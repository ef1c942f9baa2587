"""The one error type that users see."""

from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple


class Option(NamedTuple):
    """A keyword or function that advice points to, under its name in the library.

    The command line spells it as its own flag or command.
    """

    name: str
    value: object = None

    def __str__(self) -> str:
        return f"`{self.name}`" if self.value is None else f"`{self.name}={self.value}`"


class CollarError(Exception):
    """An expected failure: its cause, and then the parts of a sentence that says what to do.

    `CollarError("a.csv has no time column", "give its rate with ", Option("rate_hz", "HZ"))`
    """

    def __init__(self, cause: str, *advice: str | Option) -> None:
        super().__init__(cause, *advice)
        self.cause = cause
        self.advice = advice

    def __str__(self) -> str:
        return self.message()

    def message(self, spell: Callable[[Option], str] = str) -> str:
        """The cause and the advice on one line, with each option written by `spell`."""
        return f"{self.cause}; {spell_out(self.advice, spell)}" if self.advice else self.cause


def check_choices(option: str, values: Iterable[object], choices: Collection[str]) -> None:
    """Raise CollarError for any value, apart from None, that `option` does not take."""
    for value in values:
        if value is not None and value not in choices:
            among = f" one of {', '.join(choices)}"
            raise CollarError(f"{value!r} is not known", "give ", Option(option), among)


def spell_out(advice: tuple[str | Option, ...], spell: Callable[[Option], str] = str) -> str:
    """Join the parts of a piece of advice."""
    return "".join(spell(part) if isinstance(part, Option) else part for part in advice)
