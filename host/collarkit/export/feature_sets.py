"""The sets of features that a model may use, and the name of each feature."""

from importlib import import_module
from types import ModuleType

FEATURE_SETS = {
    "jerk": "collar.features.jerk",
    "body": "collar.features.body",
    "kumpulainen": "collar.features.published.kumpulainen",
    "quaternion": "collar.features.published.quaternion",
    "gerencser": "collarkit.export.gerencser",
    "readings": "collarkit.export.readings",
}
"""One in `collar` runs on the collar, as collar.pipeline describes, and has its names here, where
they take none of the collar's heap. Any other is for the host only, as collarkit.training.windows
describes."""


def feature_set(name: str) -> ModuleType:
    return import_module(FEATURE_SETS[name])


def features_run_on_collar(name: str) -> bool:
    return FEATURE_SETS[name].startswith("collar.")


def window_seconds(name: str) -> int:
    return 2 if features_run_on_collar(name) else int(feature_set(name).WINDOW_S)


def feature_names(name: str) -> list[str]:
    match name:
        case "jerk":
            return ["jerk_in_thresholds"]
        case "body":
            return _body_names()
        case "kumpulainen":
            return _kumpulainen_names()
        case "quaternion":
            return ["tilt_w", "tilt_x", "tilt_y", "sway_x", "sway_y", "sway_z"]
    return list(feature_set(name).names())


def _body_names() -> list[str]:
    channels = ("up", "forward", "side", "yaw", "roll", "pitch")
    shapes = ("level", "roughness", "fullness", "skew")
    along = ("tilt", "heading", "across", "tilt_from_standing", "turn_from_standing")
    codes = [letter - ord("a") for letter in feature_set("body").PAIRS]
    pairs = zip(codes[::3], codes[1::3], codes[2::3], strict=True)
    return [
        *(f"{channel}_{shape}" for channel in channels for shape in shapes),
        *(f"{name}_{axis}" for name in along for axis in "xyz"),
        *(f"{name}_from_standing" for name in ("angle", "lean", "sway")),
        *("standing_measured", "load", "spin"),
        *(f"{channels[first]}_{channels[second]}_lag{lag}" for first, second, lag in pairs),
    ]


def _kumpulainen_names() -> list[str]:
    """In the order of the paper's A1 to A27 and G1 to G27."""
    sixths = ("min", "q17", "q33", "median", "q67", "q83", "max")
    each = ["activity", "offset", "crossings", "x_mean", "y_mean", "z_mean"]
    each += [f"{axis}_{sixth}" for axis in "xyz" for sixth in sixths]
    return [f"{sensor}_{name}" for sensor in ("accel", "gyro") for name in each]
