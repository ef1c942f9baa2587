"""The sleep rule's four settings, checked as a collar checks them."""

from typing import Any, NamedTuple

from collar import settings
from collar.journal import diary
from collarkit.errors import CollarError

_DEFAULTS: dict[str, Any] = settings.DEFAULTS


class Limits(NamedTuple):
    rest_jerk: float = _DEFAULTS["rest_jerk"]
    worn_jerk: float = _DEFAULTS["worn_jerk"]
    bout_minutes: int = _DEFAULTS["bout_minutes"]
    not_worn_minutes: int = _DEFAULTS["not_worn_minutes"]

    def for_rule(self) -> tuple[int, ...]:
        try:
            for key, value in self._asdict().items():
                settings.check(key, value)
        except ValueError as error:
            raise CollarError(str(error)) from None
        return diary.limits(self._asdict())
