"""collar predict."""

import argparse
import csv
import sys
from pathlib import Path

from collarkit.cli.arguments import Commands, add_command, positive
from collarkit.cli.models import add_calibrate, add_model
from collarkit.cli.output import progress_display, say, show_json
from collarkit.cli.reading import add_reading_options, reading_options
from collarkit.tables import Table
from collarkit.text import printable, spreadsheet_cell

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
    add_calibrate(parser)
    parser.add_argument(
        "--rest-jerk",
        type=positive,
        default=0.2,
        metavar="G_PER_S",
        help="the threshold of the model `jerk` (default 0.2)",
    )
    add_reading_options(parser)


def _predict(args: argparse.Namespace) -> None:
    from collar.features.motion import jerk_counts
    from collarkit.export.folder import load_model
    from collarkit.recordings.reader import read_recording
    from collarkit.training.bouts import bouts_of
    from collarkit.training.prediction import predict_windows

    model = load_model(args.model)
    with progress_display() as progress:
        recording = read_recording(args.file, reading_options(args), progress)
        rest_jerk = jerk_counts(args.rest_jerk)
        windows, said = predict_windows(model, recording, args.calibrate, rest_jerk, progress)
    if said.frozen:
        say(f"{said.frozen} windows are `unknown`, since their readings are frozen.")
    if args.bouts:
        bouts = bouts_of(recording, windows, said)
        table = {name: [getattr(bout, name) for bout in bouts] for name in _BOUT_COLUMNS}
    else:
        table = said.table()
    if args.json:
        rows = zip(*table.values(), strict=True)
        show_json([dict(zip(table, row, strict=True)) for row in rows])
    else:
        _show_csv(table)


def _show_csv(table: Table) -> None:
    cells = {label: spreadsheet_cell(printable(label)) for label in set(table["label"])}
    columns = table | {"label": [cells[label] for label in table["label"]]}
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows(zip(*columns.values(), strict=True))
