import numpy as np
import pytest

from collarkit.recordings.simulated import EVENTS, simulate_dog


@pytest.mark.parametrize("seed", range(3))
def test_a_dog_shakes_and_scratches_just_where_its_labels_say(seed):
    dog, calm = simulate_dog(seed), simulate_dog(seed, events=[])
    changed = (dog.frames != calm.frames).any(axis=1)
    in_event = dog.label_codes != calm.label_codes
    assert not changed[~in_event].any()
    assert changed[in_event].mean() > 0.95
    for name in EVENTS:
        edges = np.flatnonzero(np.diff(dog.label_codes == dog.label_names.index(name)))
        lengths = edges[1::2] - edges[::2]
        assert len(set(lengths)) == 3
        assert 50 <= lengths.min() <= lengths.max() <= 500
