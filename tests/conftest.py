import os
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings

from collarkit.cli.main import main
from collarkit.virtual.interpreter import find_micropython, is_supported

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=40
)
settings.load_profile("seeded")


class Result(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """Run a `collar` command in this process."""

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return Result(status, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("COLLAR_DATA"):
        pytest.skip("COLLAR_DATA does not name a folder of real recordings")
    return Path(os.environ["COLLAR_DATA"])


@pytest.fixture(scope="session")
def micropython():
    if not is_supported():
        pytest.skip("MicroPython's viper needs x86-64 Linux or macOS")
    return find_micropython()
