# What the owner has set, checked before it is stored, in a file that is replaced atomically.

from collar.storage import load_json, save_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_PATH = "/settings.json"
_LONGEST_NAME = 32

DEFAULTS = {
    "name": "",
    "power": "usb",
    "standing": None,
    "rest_jerk": 0.2,
    "worn_jerk": 0.5,
    "bout_minutes": 10,
    "not_worn_minutes": 90,
}
_RANGES = {
    "rest_jerk": (0.01, 10),
    "worn_jerk": (0.01, 10),
    "bout_minutes": (1, 240),
    "not_worn_minutes": (10, 1440),
}


def check(key: str, value: "Any") -> None:
    if key in _RANGES:
        low, high = _RANGES[key]
        whole = type(low) is int
        valid = type(value) in ((int,) if whole else (int, float)) and low <= value <= high
        rule = "a %snumber from %g to %g" % ("whole " if whole else "", low, high)
    elif key == "name":
        valid = type(value) is str and len(value) <= _LONGEST_NAME
        valid = valid and not any(ord(char) < 32 or 127 <= ord(char) < 160 for char in value)
        rule = "at most %d characters, with no control characters" % _LONGEST_NAME
    elif key == "power":
        valid, rule = value in ("usb", "battery"), "usb or battery"
    elif key == "standing":
        valid = value is None or (
            type(value) is list
            and len(value) == 3
            and all(type(count) is int for count in value)
            and 1024**2 <= sum(count * count for count in value) <= 3072**2
        )
        rule = "null, or three whole counts about 1 g (2048) long; `collar calibrate` sets it"
    else:
        raise ValueError("there is no such setting; known are " + ", ".join(sorted(DEFAULTS)))
    if not valid:
        raise ValueError("%s must be %s" % (key, rule))


def load() -> "tuple[dict[str, Any], str]":
    """Every setting, and what is wrong with the file if anything is."""
    try:
        stored = load_json(_PATH)
        for key, value in stored.items():
            check(key, value)
    except ValueError as error:
        return dict(DEFAULTS), "%s is unreadable (%s), so the defaults apply" % (_PATH, error)
    return dict(DEFAULTS, **stored), ""


def store(settings: "dict[str, Any]", key: str, value: object) -> None:
    """Change `settings` only once the flash has the change."""
    check(key, value)
    wanted = dict(settings, **{key: value})
    save_json(_PATH, {name: wanted[name] for name in wanted if wanted[name] != DEFAULTS[name]})
    settings[key] = value
