"""Brings values to g and deg/s. A unit that nothing states is taken only on good evidence."""

import logging

import numpy as np
from numpy.typing import NDArray

from collarkit.errors import CollarError
from collarkit.recordings.layout import Layout
from collarkit.recordings.options import ACCEL_UNITS, GYRO_UNITS, ReadOptions
from collarkit.text import printable

_USUAL_ACCEL_UNIT = {
    "collarkit": "g",
    "DogMoveData": "g",
    "ActiGraph": "g",
    "Axivity": "g",
    "Edge Impulse": "m/s2",
}
_SURE_G = (0.7, 1.4)
_POSSIBLE_G = (0.4, 4)
_LEAST_OFFSET_G = 0.05
_FULL_SCALE_RAD_S = 35
_FULL_SCALE_DPS = 4400
_STRETCH_S = 2
_MAX_STRETCHES = 2000


def convert_units(
    source: str, values: NDArray[np.floating], rate_hz: float, layout: Layout, options: ReadOptions
) -> tuple[str, str | None]:
    """Scale `values` in place, and return the units that acceleration and gyro had."""
    accel, gyro = values[:, :3], values[:, 3:]
    accel_unit = _accel_unit(source, *_gravity(accel, rate_hz), layout, options)
    gyro_unit = _gyro_unit(source, gyro, accel_unit, layout, options) if gyro.size else None
    for part, unit, known in ((accel, accel_unit, ACCEL_UNITS), (gyro, gyro_unit, GYRO_UNITS)):
        if unit and _scale(unit, known) != 1:
            part *= _scale(unit, known)
    return accel_unit, gyro_unit


def _scale(unit: str, known: dict[str, float]) -> float:
    return known[unit] if unit in known else 1 / float(unit)


def _gravity(accel: NDArray[np.floating], rate_hz: float) -> tuple[float, float]:
    """The usual length of the mean over 2 s, in which movement cancels; and of a sample."""
    length = min(len(accel), round(_STRETCH_S * rate_hz))
    count = len(accel) // length
    stretches = accel[: count * length].reshape(count, length, 3)[:: 1 + count // _MAX_STRETCHES]
    live = (stretches != stretches[:, :1]).any(axis=(1, 2))
    stretches = (stretches[live] if live.any() else stretches).astype(np.float64)
    steady, whole = (
        np.linalg.norm(stretches.mean(axis=1), axis=1),
        np.linalg.norm(stretches, axis=2),
    )
    return float(np.median(steady)), float(np.median(whole))


def _accel_unit(
    source: str, gravity: float, whole: float, layout: Layout, options: ReadOptions
) -> str:
    fitting = [
        unit for unit in ("g", "m/s2") if _SURE_G[0] < gravity * ACCEL_UNITS[unit] < _SURE_G[1]
    ]
    stated = options.accel_unit or layout.stated_units.get("ax")
    unit = stated or next(iter(fitting), _USUAL_ACCEL_UNIT.get(layout.format))
    if unit == "counts":
        unit = next(iter(fitting), None)
    if unit and gravity == 0:  # A dead sensor is for `collar inspect` to show.
        return unit
    in_g = gravity * _scale(unit or "g", ACCEL_UNITS)
    contradicted = stated and fitting and unit not in fitting
    if in_g < _POSSIBLE_G[0] and not contradicted:
        # Removing gravity leaves movement about zero, not a constant reading.
        if unit and in_g > _LEAST_OFFSET_G and gravity > 0.9 * whole:
            message = f"{source} reads a steady {in_g:.2g} g where 1 is due; check the sensor"
            logging.getLogger(__name__).warning(printable(message))
            return unit
        raise CollarError(
            f"{source} seems to hold acceleration with gravity removed (its steady part is "
            f"{in_g:.2g} g, not 1), which hides posture; export the total acceleration"
        )
    if unit is None or in_g > _POSSIBLE_G[1] or (contradicted and in_g < _POSSIBLE_G[0]):
        raise CollarError(
            f"{source}: gravity reads {gravity:.4g}, which is not {unit or 'g or m/s2'}; "
            "give --accel-unit g, m/s2, mg or the counts for each g"
        )
    return unit


def _gyro_unit(
    source: str, gyro: NDArray[np.floating], accel_unit: str, layout: Layout, options: ReadOptions
) -> str:
    stated = options.gyro_unit or layout.stated_units.get("gx")
    if stated and stated != "counts":
        return stated
    # A file that gives acceleration in raw counts gives the gyro in counts too.
    if not stated and accel_unit in ACCEL_UNITS:
        if accel_unit == _USUAL_ACCEL_UNIT.get(layout.format):
            return "deg/s"
        peak = max(gyro.max(), -gyro.min())
        if peak == 0 or _FULL_SCALE_RAD_S < peak < _FULL_SCALE_DPS:
            return "deg/s"
    raise CollarError(
        f"{source} does not show its gyro's unit; "
        "give --gyro-unit deg/s, rad/s or the counts for each deg/s"
    )
