"""TechnoSmart's Axy tags, as X Manager exports them: the tag, a date and time, and x, y, z in g.

Checked against X Manager's source. Date and time are one column or two, and the user chooses the
order of the date, of which year, day, month is one.
"""

from collarkit.recordings.head import Head
from collarkit.recordings.layout import Layout
from collarkit.recordings.options import ReadOptions


def recognise(head: Head, options: ReadOptions) -> Layout | None:
    table = head.table_with("tagid", "timestamp|date", "(?:acc)?x")
    if not table or not table.has_acceleration:
        return None
    return table.layout("TechnoSmart Axy", usual_units={"ax": "g"}, year_day_month=True)
