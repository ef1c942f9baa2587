"""collar compare and collar reproduce."""

import argparse
from pathlib import Path

from collarkit.cli.arguments import Commands, add_command
from collarkit.cli.models import add_training_options, read_labelled, training_options
from collarkit.cli.output import progress_display, say, show, show_json, show_table
from collarkit.errors import CollarError

_USUAL = ("default", "kumpulainen:tree", "kumpulainen:svm")


def add_commands(commands: Commands) -> None:
    parser = add_command(commands, "compare", _compare, "Compare recipes on the same folds.")
    add_training_options(parser)
    parser.add_argument(
        "--recipes",
        "--recipe",
        type=lambda text: text.replace(",", " ").split(),
        action="extend",
        metavar="RECIPE[:CLASSIFIER],...",
        help=f"may be repeated (default: {', '.join(_USUAL)})",
    )

    parser = add_command(commands, "reproduce", _reproduce, "Rebuild a paper's tables on data.")
    parser.add_argument("paper", choices=("kumpulainen", "gerencser", "quaternion"))
    add_training_options(parser)
    parser.set_defaults(sensor=None)
    parser.add_argument(
        "--dog-info",
        type=Path,
        metavar="FILE",
        help="for gerencser's comparison of breeds: a table with DogID and Breed",
    )


def _compare(args: argparse.Namespace) -> None:
    from collarkit.training.comparison import compare, named_options, paired_tests

    named = named_options(args.recipes or _USUAL, training_options(args, "default", None))
    with progress_display() as progress:
        trainings = compare(read_labelled(args, progress), named, progress)
    scores = {name: training.scores for name, training in trainings.items()}
    tests, split = paired_tests(scores), next(iter(scores.values())).split
    notes = list(dict.fromkeys(note for each in trainings.values() for note in each.notes))
    for note in notes:
        say(note)
    if args.json:
        recipes = {name: each.summary() for name, each in scores.items()}
        paired = [test._asdict() for test in tests]
        first = next(iter(recipes.values()))
        show_json(first | {"recipes": recipes, "paired_tests": paired, "notes": notes})
        return

    rows = [
        [
            name,
            f"{each.accuracy:.1%}",
            f"{min(each.per_dog.values()):.1%}",
            len(each.truth),
            "collar" if trainings[name].model.runs_on_collar else "host only",
        ]
        for name, each in scores.items()
    ]
    show_table([["recipe", "accuracy", "lowest dog", "windows", "runs on"], *rows])
    show(f"Split {split}")
    if tests:
        rows = [
            [t.first, t.second, f"{100 * t.difference:+.1f}", "-" if t.p is None else f"{t.p:.2g}"]
            for t in tests
        ]
        show()
        show_table([["recipe", "against", "points", "p"], *rows])
        show(f"Paired t-tests by {tests[0].paired_by}, not corrected for their number")


def _reproduce(args: argparse.Namespace) -> None:
    from collarkit.recordings.copies import fingerprint
    from collarkit.training.published.between_dogs import gerencser_tables
    from collarkit.training.published.breeds import read_breeds
    from collarkit.training.published.studies import kumpulainen_tables, quaternion_tables

    if args.dog_info and args.paper != "gerencser":
        raise CollarError("only gerencser compares breeds; leave out --dog-info")
    breeds = read_breeds(args.dog_info, args.encoding) if args.dog_info else None
    options = training_options(args, "default", None)
    both_sensors, args.sensor = args.sensor is None, args.sensor or "neck"
    with progress_display() as progress:
        recordings = read_labelled(args, progress)
        if args.paper == "gerencser":
            tables = gerencser_tables(recordings, options, breeds, progress)
        elif args.paper == "quaternion":
            tables = quaternion_tables(recordings, options, progress)
        else:
            by_sensor = {args.sensor: recordings}
            if both_sensors:
                args.sensor = "back"
                back = read_labelled(args, progress)
                if fingerprint(back[0]) != fingerprint(recordings[0]):  # else there is only one
                    by_sensor["back"] = back
            tables = kumpulainen_tables(by_sensor, options, progress)
    if args.json:
        show_json(tables)
        return
    for rows in filter(None, tables.values()):
        show_table([list(rows[0]), *(list(map(_cell, row.values())) for row in rows)])
        show()


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:.3f}" if isinstance(value, float) else "-" if value is None else value
