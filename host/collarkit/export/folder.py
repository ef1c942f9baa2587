"""A model on disk: model.json, the model.py generated from it, and pages for people.

A model is named after its folder. The files hold no name, so their bytes do not depend on it.
"""

import json
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from collar.frames import RATE_HZ
from collarkit.errors import CollarError
from collarkit.export.feature_sets import FEATURE_SETS, feature_set, window_seconds
from collarkit.export.kind import whole, wholes
from collarkit.export.model import KINDS, MAX_LABELS, MAX_NAME_LENGTH, Model, model_name
from collarkit.files import replacing
from collarkit.firmware import BUNDLED

FORMAT = "collarkit-model"
FORMAT_VERSION = 1
READY_MADE = BUNDLED / "models"
_MAX_FILE_BYTES = 256 * 2**20  # a k-NN model holds its training windows
_GENERATED = ("model.py", "report.html")


def load_model(name_or_folder: str | Path) -> Model:
    """Load a folder or a ready-made model. Nothing in the folder is executed."""
    folder = _find(name_or_folder)
    try:
        model = _parse(json.loads(_read(folder / "model.json")), folder)
        _ = model.probabilities or model.module  # either checks the parameters
        source = _stored_source(model) if model.runs_on_collar else None
    except (ValueError, TypeError, LookupError, OverflowError, RecursionError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise CollarError(
            f"{folder / 'model.json'} is damaged ({cause}); train the model again"
        ) from error
    # Git on Windows changes line ends, and nothing else may differ.
    if source and _read(folder / "model.py").replace(b"\r\n", b"\n") != source.encode():
        raise CollarError(
            f"{folder / 'model.py'} is not what model.json generates, so one of them was "
            "changed; train the model again"
        )
    return model


def check_destination(folder: Path) -> None:
    """Refuse a place where saving would overwrite anything but an earlier model."""
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return
    try:
        is_model = json.loads(_read(folder / "model.json"))["format"] == FORMAT
    except (OSError, CollarError, ValueError, TypeError, KeyError, RecursionError):
        is_model = False
    if not is_model:
        raise CollarError(f"{folder} exists and is not a model; choose a new or empty folder")


def save_model(model: Model, folder: Path, pages: Mapping[str, str] | None = None) -> None:
    """Write the model, and `pages` by file name. Other people's files in the folder stay."""
    check_destination(folder)
    stored: dict[str, object] = {"format": FORMAT, "format_version": FORMAT_VERSION}
    stored |= {field.name: getattr(model, field.name) for field in fields(model)}
    stored["window"] = _window(model.features)
    del stored["name"]
    lines = (f" {json.dumps(key)}: {json.dumps(value)}" for key, value in stored.items())
    texts = {**(pages or {}), "model.json": "{\n" + ",\n".join(lines) + "\n}\n"}
    if model.runs_on_collar:
        texts["model.py"] = _stored_source(model)
    with ExitStack() as all_written:
        for name, text in texts.items():
            all_written.enter_context(replacing(folder / name)).write_bytes(text.encode())
    for stale in set(_GENERATED) - set(texts):
        (folder / stale).unlink(missing_ok=True)


def _window(features: str) -> dict[str, int]:
    return {"seconds": window_seconds(features), "rate_hz": RATE_HZ}


def _stored_source(model: Model) -> str:
    return replace(model, name=model_name("")).source


def _find(name_or_folder: str | Path) -> Path:
    folder = Path(name_or_folder)
    if (folder / "model.json").is_file():
        return folder
    ready_made = sorted(path.parent.name for path in READY_MADE.glob("*/model.json"))
    if str(name_or_folder) in ready_made:
        return READY_MADE / folder
    raise CollarError(
        f"{folder} is not a model: give a folder that `collar train` wrote, "
        f"or one of {', '.join(ready_made)}"
    )


def _read(path: Path) -> bytes:
    if not path.is_file():
        raise CollarError(f"{path} is missing; train the model again")
    if path.stat().st_size > _MAX_FILE_BYTES:
        raise CollarError(f"{path} is over {_MAX_FILE_BYTES >> 20} MB, too large for a model")
    return path.read_bytes()


def _parse(stored: Any, folder: Path) -> Model:
    if not isinstance(stored, dict) or stored.get("format") != FORMAT:
        raise ValueError("it is not a collarkit model")
    if whole(stored["format_version"], 1, 2**30) > FORMAT_VERSION:
        raise CollarError(f"{folder} was written by a newer collarkit; upgrade collarkit")
    for key, known in (("kind", KINDS), ("features", FEATURE_SETS)):
        if _text(stored[key]) not in known:
            raise CollarError(
                f"{folder} was made for the {key} `{stored[key]}`, unknown to this collarkit; "
                "upgrade it, or train the model again"
            )
    version = feature_set(stored["features"]).VERSION
    if whole(stored["features_version"], 0, 2**30) != version:
        raise CollarError(
            f"{folder} was made for version {stored['features_version']} of the "
            f"{stored['features']} features, not {version}; train the model again"
        )
    if stored["window"] != _window(stored["features"]):
        raise CollarError(f"{folder} was made for another window or rate; train the model again")
    labels = tuple(map(_text, _typed(stored, "labels", list)))
    if len(set(labels)) != whole(len(labels), 2, MAX_LABELS):
        raise ValueError("a label is repeated")
    standing = stored.get("assumed_standing")
    return Model(
        name=model_name(folder.resolve().name),
        labels=labels,
        needs_gyro=_typed(stored, "needs_gyro", bool),
        features=stored["features"],
        features_version=version,
        kind=stored["kind"],
        parameters=_typed(stored, "parameters", dict),
        smoothing=whole(stored["smoothing"], 0, 224),
        min_confidence=whole(stored["min_confidence"], 0, 100),
        assumed_standing=None if standing is None else tuple(wholes(standing, 3, -32768, 32767)),
        provenance=_typed(stored, "provenance", dict),
        scores=_typed(stored, "scores", dict),
        check_vectors=[
            [whole(number, 0, 2**30) for number in vector]
            for vector in _typed(stored, "check_vectors", list)
        ],
    )


def _typed(stored: dict[str, Any], key: str, expected: type) -> Any:
    if not isinstance(stored[key], expected):
        raise ValueError(f"{key} is not a {expected.__name__}")
    return stored[key]


def _text(value: object) -> str:
    if not isinstance(value, str) or not value.encode() or len(value) > MAX_NAME_LENGTH:
        raise ValueError(f"expected a name of 1 to {MAX_NAME_LENGTH} characters")
    return value
