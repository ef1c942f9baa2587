import pytest

from tests.activity.helpers import Bench


@pytest.fixture
def collar(tmp_path):
    return Bench(tmp_path)


@pytest.fixture
def database(tmp_path):
    return tmp_path / "collar.db"
