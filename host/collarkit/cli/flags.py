"""How the command line spells the options that the library's errors point to."""

from collarkit.errors import Option

# Any other option is its own name with hyphens.
_FLAGS = {
    "download_recordings": "`collar record --download`",
    "draw": "`collar inspect --plot`",
    "margin_s": "--margin",
    "offset_s": "--offset",
    "may_erase": "--port and --yes",
    "may_replace": "--port and --yes",
    "overwrite": "--force",
    "rate_hz": "--rate",
    "sync": "`collar sync --db`",
}


def as_flag(option: Option) -> str:
    flag = _FLAGS.get(option.name, f"--{option.name.replace('_', '-')}")
    if isinstance(option.value, dict):
        return f"{flag} {','.join(f'{key}={value}' for key, value in option.value.items())}"
    return flag if option.value is None or option.value is True else f"{flag} {option.value}"
