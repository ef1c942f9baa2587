import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from collar.recording import packing
from collar.recording.packing import Packer
from collarkit.device.blocks import read_blocks
from collarkit.recordings.recording import fifo_bytes

EXTREMES = np.resize(np.array([-32768, 32767, 0, 32767, -1], np.int16), (100, 6))
SHAPES = st.tuples(st.integers(1, 100), st.just(6))
FRAMES = arrays(np.int16, SHAPES) | arrays(np.int16, SHAPES, elements=st.integers(-9, 9)).map(
    lambda steps: steps.cumsum(axis=0).cumsum(axis=0).astype(np.int16)
)


def pack(frames, ms=0):
    return Packer().block(bytearray(fifo_bytes(frames)), len(frames), True, ms)


@given(FRAMES, st.integers(0, 2**34))
@example(EXTREMES, 0)
@example(np.random.default_rng(0).integers(-32768, 32768, (50, 6), np.int16).repeat(2, axis=0), 0)
def test_packing_is_lossless(frames, ms):
    (block,), _ = read_blocks(pack(frames, ms))
    assert np.array_equal(block.frames, frames)
    assert (block.after_gap, block.end_ms) == (True, ms % 2**32)


def test_any_damage_costs_its_own_block_only():
    block, sound = pack(EXTREMES, 1), pack(EXTREMES, 2)
    for at in range(0, len(block) - 1, 37):
        for damaged in (block[: at + 1], block[:at] + bytes([block[at] ^ 4]) + block[at + 1 :]):
            (survivor,), lost = read_blocks(damaged + sound)
            assert (survivor.end_ms, lost) == (2, len(damaged))


@pytest.mark.parametrize("kept_bits", range(8, 17))
@pytest.mark.parametrize("spike_every", [1, 2, 3, 8, 13])
def test_the_hardest_seconds_fit_the_packers_buffer(kept_bits, spike_every):
    frames = np.random.default_rng(0).integers(-(2**15), 2**15, (100, 6))
    calm = np.arange(100) % spike_every > 0
    frames[calm] >>= 16 - kept_bits
    out = np.zeros(4000, np.uint8)
    size = packing.pack(bytearray(frames.astype(">i2").tobytes()), 100, np.zeros(200, "u2"), out)
    assert 600 < size <= packing._MOST_PACKED_BYTES
