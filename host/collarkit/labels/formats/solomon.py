"""Solomon Coder's coding sheet: a row for each step of time, and a column for each category.

Checked against the program's help, which describes the sheet; no exported file was at hand.
Behaviours of different categories can go on together, so each category counts as a subject.
"""

import re
from itertools import groupby, pairwise
from pathlib import Path
from statistics import median, mode

from collarkit.labels.formats.tables import find_table
from collarkit.labels.spans import Entry, Span
from collarkit.recordings.cells import clean_name, name_key

_READING = re.compile(r"-?\d+[.,]\d+")


def read(path: Path, text: str) -> list[Entry] | None:
    """Returns None unless a column is headed Time and the others hold no readings."""
    table = find_table(
        path, text, {"time": "times?", "category": "(?!times?$).+"}, {"time", "category"}
    )
    if not table or len(table.rows) < 2:
        return None
    sheet = {
        category: ["".join(cells[column : column + 1]) for _, cells in table.rows]
        for column, category in enumerate(table.names)
        if column != table.columns["time"]
    }
    if any(_READING.fullmatch(cell) for cells in sheet.values() for cell in cells):
        return None
    times = [table.time(line, cells, "time") for line, cells in table.rows]
    step = median(later - earlier for earlier, later in pairwise(times))
    for (line, cells), (earlier, later) in zip(table.rows[1:], pairwise(times), strict=True):
        table.entry(line, cells, 0, 0)  # This refuses a row with too many cells.
        if not 0.5 * step < later - earlier < 1.5 * step:
            raise table.error(
                line,
                "the times do not come in even steps, as a coding sheet's do; "
                "give each label's start and end in a table headed start,end,label",
            )
    edges = [*times, round(times[-1] + step, 6)]
    entries = []
    for category, cells in sheet.items():
        row = 0
        for _, same in groupby(cells, name_key):
            spellings = list(same)
            start, row = row, row + len(spellings)
            span = Span(edges[start], edges[row], clean_name(mode(spellings)))
            entries.append(Entry(span, clean_name(category)))
    if len({entry.subject for entry in entries if entry.span.label}) == 1:
        return [Entry(entry.span) for entry in entries]
    return entries
