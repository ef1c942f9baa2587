import pytest

from collarkit.compiler import compile_firmware, compile_source
from collarkit.device import install
from collarkit.firmware import FIRMWARE


@pytest.fixture
def newer_firmware(monkeypatch):
    """Make `flash` install a version 9 in which two files differ; `app` may be replaced too."""

    def release(app=None):
        app = app or (FIRMWARE / "collar" / "app.py").read_text("utf-8") + "\nNEWER = True\n"
        changed = {
            "__init__.mpy": compile_source('VERSION = "9"', "__init__.py", "x64"),
            "app.mpy": compile_source(app, "app.py", "x64"),
        }
        monkeypatch.setattr(install, "compile_firmware", lambda a: compile_firmware(a) | changed)

    return release
