"""collar predict."""

import argparse
import csv
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from collarkit.cli.arguments import Commands, add_command, positive
from collarkit.cli.data import picture
from collarkit.cli.labels import add_sync_options
from collarkit.cli.models import add_calibrate, add_model
from collarkit.cli.output import progress_display, say, show_json
from collarkit.cli.reading import add_reading_options, reading_options
from collarkit.errors import CollarError
from collarkit.progress import Progress
from collarkit.tables import Table
from collarkit.text import printable, spreadsheet_cell

if TYPE_CHECKING:
    from collarkit.labels.sync import Alignment
    from collarkit.recordings.samples import Samples
    from collarkit.training.bouts import Bout

_BOUT_COLUMNS = ("start", "end", "label", "confidence")


def add_commands(commands: Commands) -> None:
    parser = add_command(commands, "predict", _predict, "Label a recording as the collar would.")
    parser.add_argument("file", type=Path, metavar="FILE")
    add_model(parser)
    parser.add_argument(
        "--bouts",
        action="store_true",
        help="a row for each bout and event, which `collar label` reads, not for each second",
    )
    add = parser.add_argument
    add("--plot", type=picture, metavar="PICTURE", help="draw the bouts over the signal")
    add(
        "--srt", type=Path, metavar="OUT", help="write the bouts as subtitles, in the video's time"
    )
    add("--force", action="store_true", help="replace the subtitles if they exist")
    add_calibrate(parser)
    parser.add_argument(
        "--rest-jerk",
        type=positive,
        default=0.2,
        metavar="G_PER_S",
        help="the threshold of the model `jerk` (default 0.2)",
    )
    add_sync_options(parser, "as it was lined up in `collar review`")
    add_reading_options(parser)


def _predict(args: argparse.Namespace) -> None:
    from collar.features.motion import jerk_counts
    from collarkit.export.folder import load_model
    from collarkit.recordings.reader import read_recording
    from collarkit.recordings.samples import to_recording
    from collarkit.training.bouts import bouts_of
    from collarkit.training.prediction import predict

    if _is_lined_up(args) and not args.srt:
        raise CollarError("only subtitles are in the video's time", "add --srt OUT")
    model = load_model(args.model)
    with progress_display() as progress:
        samples = _check_and_read(args, progress) if args.plot or args.srt else None
        if samples:
            recording = to_recording(samples, samples.dog)
        else:
            recording = read_recording(args.file, reading_options(args), progress)
        rest_jerk = jerk_counts(args.rest_jerk)
        said = predict(model, recording, args.calibrate, rest_jerk, progress)
    if said.frozen:
        say(f"{said.frozen} windows are `unknown`, since their readings are frozen.")
    bouts = bouts_of(recording, said) if args.bouts or samples else []
    if samples:
        _write_overlays(args, samples, bouts)
    if args.bouts:
        table = {name: [getattr(bout, name) for bout in bouts] for name in _BOUT_COLUMNS}
    else:
        table = said.table()
    if args.json:
        rows = zip(*table.values(), strict=True)
        show_json([dict(zip(table, row, strict=True)) for row in rows])
    else:
        _show_csv(table)


def _is_lined_up(args: argparse.Namespace) -> bool:
    return args.offset is not None or bool(args.sync or args.sensor_sync)


def _check_and_read(args: argparse.Namespace, progress: Progress) -> "Samples":
    from collarkit.files import PICTURE, check_outputs
    from collarkit.labels.overlays import SUBTITLES
    from collarkit.recordings.folders import find_files
    from collarkit.recordings.reader import only_one, read_each

    outputs = [
        (path, kind) for path, kind in ((args.plot, PICTURE), (args.srt, SUBTITLES)) if path
    ]
    check_outputs(outputs, [file.path for file in find_files([args.file])], overwrite=args.force)
    found = read_each(args.file, reading_options(args), progress, lambda samples: samples)
    return only_one(args.file, found)


def _write_overlays(args: argparse.Namespace, samples: "Samples", bouts: "list[Bout]") -> None:
    from collarkit.labels.overlays import draw_bouts, write_subtitles
    from collarkit.labels.spans import Span

    spans = [Span(bout.start, bout.end, bout.label) for bout in bouts]
    if args.srt:
        alignment, basis = _alignment(args, samples)
        write_subtitles(args.srt, spans, alignment, overwrite=args.force)
        placed = f"offset {alignment.offset_s:+.2f} s, drift {alignment.drift:+.2%}"
        say(f"Wrote {args.srt}, with the video {basis} ({placed}).")
    if args.plot:
        draw_bouts(args.plot, samples, spans)
        say(f"Wrote {args.plot}")


def _alignment(args: argparse.Namespace, samples: "Samples") -> "tuple[Alignment, str]":
    from collarkit.labels.apply import line_up
    from collarkit.review.store import saved_alignment

    if _is_lined_up(args):
        return line_up(samples, args.offset, args.sync, args.sensor_sync)[0], "lined up as given"
    saved = saved_alignment(args.file, reading_options(args), len(samples.times))
    if saved.video_times:
        return saved, "lined up as in `collar review`"
    return saved, "taken to start with the recording"


def _show_csv(table: Table) -> None:
    cells = {label: spreadsheet_cell(printable(label)) for label in set(table["label"])}
    columns = table | {"label": [cells[label] for label in table["label"]]}
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows(zip(*columns.values(), strict=True))
