"""Damaged files give a sound result or a one-line error, and nothing else."""

import gzip

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from collarkit.errors import CollarError
from collarkit.recordings.options import ReadOptions
from collarkit.recordings.reader import read_recordings
from tests.recordings.damage import EXAMPLES, damaged
from tests.recordings.helpers import CLEAN, save
from tests.recordings.test_formats import LAYOUTS
from tests.recordings.test_saving import zipped


def first_lines(content):
    data = content if isinstance(content, bytes) else content.encode()
    return b"".join(data.splitlines(keepends=True)[:24])


CASES = [(first_lines(content), options) for content, options in LAYOUTS.values()]
CASES += [
    (first_lines(CLEAN), {}),
    (first_lines(CLEAN).replace(b"label", b"dog"), {}),
    (gzip.compress(first_lines(CLEAN), mtime=0), {}),
    (zipped({"a.csv": first_lines(CLEAN)}), {}),
]


@pytest.mark.filterwarnings("error")
@settings(max_examples=EXAMPLES)
@given(case=st.sampled_from(range(len(CASES))), data=st.data())
def test_damaged_recordings(tmp_path_factory, case, data):
    content, options = CASES[case]
    path = save(tmp_path_factory.getbasetemp() / "fuzz.csv", data.draw(damaged(content)))
    try:
        recordings = read_recordings([path], ReadOptions(**options))
    except CollarError as error:
        assert path.name in str(error)
        assert "\n" not in str(error)
        return
    for each in recordings:
        assert (
            len(each.frames) == len(each.times) == len(each.label_codes) == each.segments[-1].stop
        )
        assert each.times[0] == 0
        assert (np.diff(each.times) > 0).all()
