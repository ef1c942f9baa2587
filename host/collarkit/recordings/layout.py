"""Tells from a file's first lines which format it has and where its columns are."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from collarkit.errors import CollarError, Option
from collarkit.recordings.cells import (
    DELIMITERS,
    MAX_COLUMNS,
    decimal_mark,
    is_number,
    listed,
    name_key,
    quoted,
    split_line,
)
from collarkit.recordings.headings import recognise, squash, unit_of
from collarkit.recordings.options import ACCEL, GYRO, ROLES, ReadOptions

HEAD_LINES = 200
PAPER_BEHAVIOURS = (
    "Galloping", "Lying chest", "Sitting", "Sniffing", "Standing", "Trotting", "Walking",
)  # fmt: skip
_CLOCK = re.compile(r"\d:\d\d")
_UNIX_SECONDS = re.compile(r"\d{10}([.,]\d*)?")
_NAME_THE_COLUMNS = (
    "name them, as in ",
    Option("columns", {"t": "1", "ax": "2", "ay": "3", "az": "4"}),
)


class UnknownTable(CollarError):
    """Nothing in the file looks like a recording."""


class OtherTable(UnknownTable):
    """The file is one of those kept beside recordings, such as labels or predictions."""


@dataclass
class Layout:
    format: str
    delimiter: str
    header_lines: int
    columns: dict[str, int]
    """Each role's column, counted from 0."""
    names: list[str]
    """One for each cell of a row."""
    label_columns: list[int] = field(default_factory=list)
    behaviours: tuple[str, ...] = ()
    decimal: str = "."
    clock_times: bool = False
    """Whether times are dates or times of day, rather than numbers."""
    rate_hz: float | None = None
    stated_units: dict[str, str | None] = field(default_factory=dict)
    """What the headings say, for the roles t, ax and gx."""

    @property
    def axes(self) -> list[int]:
        return [self.columns[role] for role in ACCEL + GYRO if role in self.columns]


def find_layout(path: Path, lines: list[str], options: ReadOptions) -> Layout:
    if not any(line.strip() for line in lines):
        raise CollarError(f"{path} is empty")
    _refuse_newer_version(path, lines)
    actigraph = next((line for line in lines[:10] if "created by actigraph" in line.lower()), None)
    if actigraph:
        _refuse_epochs(path, lines)
    if all(options.columns.get(role, "").isdecimal() for role in ACCEL):
        layout = _by_number(path, lines, options)
    else:
        layout = _by_heading(path, lines, options) or _by_position(path, lines, bool(actigraph))
    if actigraph:
        layout.format = "ActiGraph"
        rate = re.search(r"at (\d{1,5}) Hz", actigraph, re.IGNORECASE)
        layout.rate_hz = float(rate[1]) if rate else None
    if "label" in layout.columns:
        layout.label_columns = [layout.columns["label"]]
    layout.behaviours = options.behaviours or layout.behaviours
    _describe_rows(layout, lines[layout.header_lines :])
    return layout


def _by_heading(path: Path, lines: list[str], options: ReadOptions) -> Layout | None:
    for number, line in enumerate(lines):
        if not re.search(r"[^\W\d_]", line):
            continue
        for delimiter in DELIMITERS:
            names = split_line(line.lstrip("#/ "), delimiter)
            if len(names) < len(ACCEL) or (delimiter == " " and re.search("[,;\t]", line)):
                continue
            if layout := _from_names(path, names, delimiter, number + 1, options):
                return layout
    return None


def _from_names(
    path: Path, names: list[str], delimiter: str, header_lines: int, options: ReadOptions
) -> Layout | None:
    keys = [squash(name) for name in names]
    candidates = _recognised(names)
    sensor = {role: f"{role[0]}{options.sensor}{role[1]}" for role in ACCEL + GYRO}
    vehkaoja = all(sensor[role] in keys for role in ACCEL)
    if vehkaoja:
        candidates |= {role: [keys.index(key)] for role, key in sensor.items() if key in keys}
    chosen = {role: _find(column, names) for role, column in options.columns.items() if column}
    candidates = {
        role: indices for role, indices in candidates.items() if role not in options.columns
    } | chosen
    if not (candidates.keys() >= set(ACCEL) and any(candidates[role] for role in ACCEL)):
        return None
    columns = _settle(path, candidates, names, options)
    layout = Layout("CSV", delimiter, header_lines, columns, names)
    layout.stated_units = {
        roles[0]: _shared_unit(path, layout, roles)
        for roles in (("t",), ACCEL, GYRO)
        if roles[0] in columns
    }
    used = {role: keys[index] for role, index in columns.items() if role in ("t", *ACCEL, *GYRO)}
    if vehkaoja:
        layout.format, layout.behaviours = "DogMoveData", PAPER_BEHAVIOURS
        layout.label_columns = [i for i, key in enumerate(keys) if key.startswith("behavior")]
    elif all(key == role for role, key in used.items()):
        layout.format = "collarkit"
    elif used.get("t") == "timestamp" and name_key(names[columns["ax"]]) == "accx":
        layout.format = "Edge Impulse"
    elif (used.get("t"), used["ax"]) == ("times", "accelerationxms2"):
        layout.format = "phyphox"
    return layout


def _recognised(names: list[str]) -> dict[str, list[int]]:
    """For each role, the columns with the surest heading."""
    headings = {index: found for index, name in enumerate(names) if (found := recognise(name))}
    best = {found.role: found for found in sorted(headings.values(), reverse=True)}
    return {role: [i for i in headings if headings[i] == found] for role, found in best.items()}


def _find(column: str, names: list[str]) -> list[int]:
    if column.isdecimal():
        return [int(column) - 1] if 0 < int(column) <= len(names) else []
    return [index for index, name in enumerate(names) if name_key(name) == name_key(column)]


def _settle(
    path: Path, candidates: dict[str, list[int]], names: list[str], options: ReadOptions
) -> dict[str, int]:
    """Give each role one column, and each column one role."""
    named = {index for role in options.columns for index in candidates.get(role, [])}
    columns = {}
    for role, indices in candidates.items():
        if not indices:
            wanted = quoted(options.columns[role])
            raise CollarError(f"{path} has no column {wanted}; it has {listed(names)}")
        if len(indices) > 1:
            numbers = " and ".join(str(index + 1) for index in indices[:2])
            raise CollarError(
                f"{path}: columns {numbers} could both be {role}",
                "choose with ",
                Option("columns", {role: str(indices[0] + 1)}),
            )
        if role in options.columns or indices[0] not in named:
            columns[role] = indices[0]
    if len(set(columns.values())) < len(columns):
        raise CollarError(f"{path}: one column has two roles", "check ", Option("columns"))
    if any(options.columns.get(role) == "" for role in GYRO):
        columns = {role: index for role, index in columns.items() if role not in GYRO}
    for roles in (ACCEL, GYRO):
        missing = [role for role in roles if role not in columns]
        if missing and (roles == ACCEL or len(missing) < len(roles)):
            raise CollarError(
                f"{path} has no column for {missing[0]}", "name it with ", Option("columns")
            )
    return columns


def _shared_unit(path: Path, layout: Layout, roles: tuple[str, ...]) -> str | None:
    names = [layout.names[layout.columns[role]] for role in roles]
    units = {unit_of(name, roles[0]) for name in names} - {None}
    if len(units) > 1:
        raise CollarError(f"{path}: columns {listed(names)} differ in their units")
    return units.pop() if units else None


def _by_number(path: Path, lines: list[str], options: ReadOptions) -> Layout:
    """The layout when the columns are given by number, whether or not there are headings."""
    rows = _first_rows(path, lines)
    names = rows.headings or rows.numbered
    layout = _from_names(path, names, rows.delimiter, rows.start, options)
    if layout is None:
        raise CollarError(f"{path} has only {len(names)} columns", "check ", Option("columns"))
    return layout


def _by_position(path: Path, lines: list[str], actigraph: bool) -> Layout:
    """The layout of the formats that have no header row."""
    _refuse_by_name(path, lines)
    rows = _first_rows(path, lines)
    timed = bool(_CLOCK.search(rows.cells[0]) or _UNIX_SECONDS.fullmatch(rows.cells[0]))
    axes = len(rows.cells) - timed
    if rows.headings or not (axes == 3 if actigraph else timed and axes in (3, 6)):
        among = f" among {listed(rows.headings)}" if rows.headings else ""
        raise UnknownTable(f"{path}: no acceleration columns{among}", *_NAME_THE_COLUMNS)
    columns = {role: index for index, role in enumerate(ROLES[not timed : 1 + axes])}
    return Layout("Axivity", rows.delimiter, rows.start, columns, rows.numbered)


class _FirstRows(NamedTuple):
    delimiter: str
    start: int
    cells: list[str]
    """Those of the first sound row."""
    headings: list[str]

    @property
    def numbered(self) -> list[str]:
        return [f"column {index + 1}" for index in range(len(self.cells))]


def _first_rows(path: Path, lines: list[str]) -> _FirstRows:
    """Find where the numbers begin. A faulty row there is a row, to be reported, not a title."""
    for delimiter in DELIMITERS:
        rows = [split_line(line.rstrip(f"{delimiter} "), delimiter) for line in lines]
        sound = [row for row in rows if sum(map(is_number, row)) >= len(ACCEL)]
        if not sound or 2 * len(sound) < sum(map(any, rows[rows.index(sound[0]) :])):
            continue
        cells = max(sound[:5], key=len)
        wide = [n for n, row in enumerate(rows) if len(row) >= min(map(len, sound[:5]))]
        start = next(n for n in wide if any(map(is_number, rows[n][1:])))
        headings = next((rows[n] for n in reversed(wide) if n < start), [])
        return _FirstRows(delimiter, start, cells, headings)
    raise UnknownTable(f"{path} is not a recording: it has no rows of x, y and z acceleration")


def _describe_rows(layout: Layout, lines: list[str]) -> None:
    """Learn from the first rows how numbers and times are written."""
    rows = [split_line(line, layout.delimiter) for line in lines]
    used = [*layout.axes, layout.columns.get("t", layout.axes[0])]
    rows = [row for row in rows if len(row) > max(used) and any(row)]
    if rows and not any(re.search(r"\d", rows[0][index].replace("2", "")) for index in used):
        _take_units_row(layout, rows[0], lines)
    layout.decimal = decimal_mark(row[index] for row in rows for index in used)
    if "t" in layout.columns:
        layout.clock_times = any(_CLOCK.search(row[layout.columns["t"]]) for row in rows[:2])
    if rows and not any(rows[-1][len(layout.names) :]):  # Rows may end with a delimiter.
        layout.names += [""] * (len(rows[-1]) - len(layout.names))


def _take_units_row(layout: Layout, row: list[str], lines: list[str]) -> None:
    """Some loggers put the units on a line of their own, under the headings."""
    units = {role: unit_of(row[layout.columns[role]], role) for role in layout.stated_units}
    if units.get("ax"):
        layout.stated_units = units
        layout.header_lines += [split_line(line, layout.delimiter) for line in lines].index(
            row
        ) + 1


def _refuse_newer_version(path: Path, lines: list[str]) -> None:
    version = re.match(r"# *collarkit recording (\d+)", lines[0])
    if version and version[1] != "1":
        raise CollarError(f"{path} is in a newer recording format; upgrade collarkit")


def _refuse_epochs(path: Path, lines: list[str]) -> None:
    for line in lines[:20]:
        period = re.search(r"epoch period.*?(\d+:\d\d:\d\d)", line[:200], re.IGNORECASE)
        if period and period[1].strip("0:"):
            raise CollarError(
                f"{path} holds epoch counts (one row each {period[1]}), not samples; "
                "export the raw data from ActiLife"
            )


def _refuse_by_name(path: Path, lines: list[str]) -> None:
    for line in lines:
        keys = {squash(cell) for cell in re.split(r"[,;\t|]", line)[:MAX_COLUMNS]}
        if any(re.match("(motion)?(lin|linear|user)acc", key) for key in keys):
            raise CollarError(
                f"{path} holds acceleration with gravity removed, which hides posture; "
                "export the acceleration with g"
            )
        if {"axis1", "axis2", "axis3"} <= keys:
            raise CollarError(f"{path} holds epoch counts, not samples; export the raw data")
        named = keys & {"label", "behavior", "behaviour"}
        if named and keys & {"start", "starts", "status", "behaviortype", "confidence"}:
            raise OtherTable(f"{path} holds labels, not samples; `collar label` joins the two")
