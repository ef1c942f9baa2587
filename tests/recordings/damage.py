"""Damage for the parsers' fuzz tests. COLLAR_FUZZ sets the number of examples for a long run."""

import os
import re

from hypothesis import strategies as st

EXAMPLES = int(os.environ.get("COLLAR_FUZZ", 250))
_PIECES = st.one_of(
    st.binary(max_size=3),
    st.sampled_from(
        [
            *(bytes([byte]) for byte in b',;\t"\r\n :.-#\\09\0'),
            *(b"", b"nan", b"1e29", b"-1e29", b"1e-300", b"1e999", b"9" * 30, b"-->", b"sync"),
            *("²".encode(), "٣".encode(), "\u2028".encode(), b"\xef\xbb\xbf", b"\xff\xfe"),
        ]
    ),
)


@st.composite
def damaged(draw, data):
    """Replace a few runs of bytes, or whole cells, and perhaps cut the end off."""
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(data)))
        end = start + draw(st.sampled_from([0, 1, 2, 10, 60, 100_000]))
        cells = [cell.span() for cell in re.finditer(rb"[^,\t\n]+", data)]
        if cells and draw(st.booleans()):
            start, end = draw(st.sampled_from(cells))
        data = data[:start] + draw(_PIECES) + data[end:]
    return data
