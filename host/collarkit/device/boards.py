"""The boards in boards/, one TOML file each."""

import tomllib
from collections.abc import Sequence
from typing import NamedTuple

from collarkit.errors import CollarError
from collarkit.firmware import BUNDLED


class Board(NamedTuple):
    name: str
    chip: str
    sda: int
    scl: int
    free_pins: Sequence[int]
    """Those that may carry I2C. The rest are absent, input only, or the flash's or console's."""
    power: int | None = None
    """A pin that must be high for the sensor to have power."""
    image: str = ""
    offset: int = 0
    usb_ids: Sequence[str] = ()

    def wiring(self) -> dict[str, object]:
        """What the collar keeps of its board."""
        return {"name": self.name, "sda": self.sda, "scl": self.scl, "power": self.power}


def all_boards() -> dict[str, Board]:
    return {
        path.stem: Board(path.stem, **tomllib.loads(path.read_text("utf-8")))
        for path in sorted((BUNDLED / "boards").glob("*.toml"))
    }


def load_board(name: str) -> Board:
    boards = all_boards()
    if name not in boards:
        raise CollarError(f"there is no board {name!r}; known are {', '.join(boards)}")
    return boards[name]
