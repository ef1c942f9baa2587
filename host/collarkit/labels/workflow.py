"""From a recording and its label files to a labelled recording and a picture of it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from collarkit.files import PICTURE
from collarkit.labels.apply import Labelled, label_samples
from collarkit.labels.spans import Span
from collarkit.progress import Progress, silent
from collarkit.recordings.folders import find_files
from collarkit.recordings.options import DEFAULT_OPTIONS, ReadOptions
from collarkit.recordings.reader import only_one, read_samples
from collarkit.recordings.writer import check_output, write_samples


def label_recording(
    recording: Path,
    coders: Mapping[Path, Sequence[Span]],
    output: Path,
    options: ReadOptions = DEFAULT_OPTIONS,
    *,
    picture: Path | None = None,
    overwrite: bool = False,
    offset_s: float | None = None,
    sync: Sequence[float] = (),
    sensor_sync: Sequence[float] = (),
    margin_s: float = 0,
    progress: Progress = silent,
) -> Labelled:
    """Write `recording` to `output` with the labels of one or two coders, given by their files.

    The clocks are lined up as in `label_samples`, and `picture` shows the result. Raises
    CollarError, before any work is done, if an output would replace an input or another file.
    """
    inputs = [*coders, *(file.path for file in find_files([recording]))]
    check_output(
        output, inputs, overwrite=overwrite, others=[(picture, PICTURE)] if picture else []
    )
    # The recording's own labels are replaced, so `behaviours` must not be looked for among them.
    found = read_samples(recording, replace(options, behaviours=()), progress)
    labelled = label_samples(
        only_one(recording, found),
        *coders.values(),
        offset_s=offset_s,
        sync=sync,
        sensor_sync=sensor_sync,
        margin_s=margin_s,
    )
    write_samples(output, [labelled.samples], overwrite=overwrite, progress=progress)
    if picture:
        from collarkit.recordings.plot import draw  # Matplotlib is slow to import.

        alignment = labelled.alignment
        others = [
            each.start for each in labelled.shakes if each.start not in alignment.sensor_times
        ]
        draw(
            picture,
            [labelled.samples],
            list(map(alignment.to_sensor, alignment.video_times)),
            others,
        )
    return labelled
