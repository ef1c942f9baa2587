"""Frames for the kernels' tests, from the ordinary to the worst that a sensor can send."""

import numpy as np
from hypothesis import strategies as st

from collar.frames import SECOND_BYTES
from collarkit.recordings.recording import fifo_bytes

_FRAMES = 900
counts = st.one_of(st.sampled_from([-32768, 32767, 0, -1, 2048]), st.integers(-32768, 32767))
_rows = st.lists(counts, min_size=6, max_size=6).map(np.array)


def _noise(centre, bits, seed):
    noise = np.random.default_rng(seed).integers(-(2**bits), 2**bits + 1, (_FRAMES, 6))
    return np.clip(centre + noise, -32768, 32767)


def _square(first, second, high, period):
    return np.where((np.arange(_FRAMES) % period < high)[:, None], first, second)


frames = st.one_of(
    _rows.map(lambda row: np.tile(row, (_FRAMES, 1))),
    st.builds(_noise, _rows, st.integers(0, 17), st.integers(0, 999)),
    st.builds(_square, _rows, _rows, st.sampled_from([5, 10, 25, 100]), st.integers(10, 200)),
).map(lambda rows: rows.astype(np.int16))


def seconds(frames):
    data = fifo_bytes(frames)
    starts = range(0, len(data) - SECOND_BYTES + 1, SECOND_BYTES)
    return [bytearray(data[start : start + SECOND_BYTES]) for start in starts]
