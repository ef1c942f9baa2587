import shutil

import pytest

from tests.review.outing import write_outing


@pytest.fixture(scope="session")
def _outing(tmp_path_factory):
    return write_outing(tmp_path_factory.mktemp("outing") / "park.csv")


@pytest.fixture
def recording(_outing, tmp_path):
    return shutil.copy(_outing, tmp_path / "park.csv")
