import pytest

from collarkit.recordings.simulated import BEHAVIOURS, simulate_dog
from collarkit.recordings.writer import write_recording


@pytest.fixture(scope="session")
def kennel(tmp_path_factory):
    """A folder of four simulated dogs."""
    folder = tmp_path_factory.mktemp("kennel")
    for seed in range(4):
        dog = simulate_dog(seed, [(name, 10) for name in BEHAVIOURS])
        write_recording(folder / f"dog{seed}" / "run.csv", dog)
    return folder
