"""Finds the attached collars by saying hello. It never sends Ctrl-C, so nothing is stopped."""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from collarkit.device.client import BOOT_S, Message, connect
from collarkit.device.ports import BusyPortError, candidate_ports
from collarkit.errors import CollarError

NO_COLLAR = (
    "no collar found; plug one in, or name its port with --port (`collar virtual DIR` makes one)"
)


class Sighting(NamedTuple):
    port: str
    status: Message | None
    problem: CollarError | None
    """Why there is no status."""

    @property
    def may_be_collar(self) -> bool:
        """A busy port may well be the collar that was meant."""
        return bool(self.status) or isinstance(self.problem, BusyPortError)


def survey(ports: list[str] | None = None) -> list[Sighting]:
    ports = candidate_ports() if ports is None else ports
    with ThreadPoolExecutor(len(ports) or 1) as pool:
        return list(pool.map(_look, ports))


def only_port() -> str:
    """The port to use when none was named. A lone candidate is not disturbed."""
    ports = candidate_ports()
    if len(ports) > 1:
        sightings = survey(ports)
        ports = [sighting.port for sighting in sightings if sighting.may_be_collar]
        if not ports:
            silent = ", ".join(sighting.port for sighting in sightings)
            raise CollarError(f"no collar answers on {silent}; choose one with --port")
    if len(ports) > 1:
        raise CollarError(f"several collars are attached ({', '.join(ports)}); choose with --port")
    if not ports:
        raise CollarError(NO_COLLAR)
    return ports[0]


def _look(port: str) -> Sighting:
    try:
        with connect(port, BOOT_S) as collar:
            return Sighting(port, collar.ask("status"), None)
    except CollarError as problem:
        return Sighting(port, None, problem)
