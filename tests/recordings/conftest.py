import pytest

from collarkit.recordings.options import ReadOptions
from collarkit.recordings.reader import read_recording
from tests.recordings.helpers import save


@pytest.fixture
def read(tmp_path):
    """Read text or bytes as a file, with any of the reading options."""
    return lambda content, **options: read_recording(
        save(tmp_path / "walk.csv", content), ReadOptions(**options)
    )
