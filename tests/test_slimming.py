import ast
import re
from pathlib import Path

import collarkit
from collarkit.firmware import FIRMWARE
from collarkit.slimming import slim

SOURCE = """\
from micropython import const
_STEP = const(2)
_NAMES = ("_kept", "count")
class Counter:
    def __init__(self, count, scale=1):
        self.count = self._start = count * scale
    def after(self, steps):
        return dict(steps=[self._start + _STEP * n for n in range(steps)], names=_NAMES)
"""


def test_slimmed_code_does_the_same_with_fewer_names_on_the_same_lines():
    slimmed = slim(SOURCE)
    module = {"const": int}
    exec(slimmed, module)
    counter = module["Counter"](3, scale=10)
    assert counter.count == 30
    assert counter.after(2) == {"steps": [30, 32], "names": ("_kept", "count")}
    assert not re.search("micropython|self|_start|_NAMES", slimmed)
    assert slimmed.splitlines()[3] == "class Counter:"


def test_the_firmware_has_nothing_that_slimming_would_break():
    on_board = Path(collarkit.__file__).parent.glob("device/on_board/*.py")
    sources = [path.read_text() for path in (*FIRMWARE.glob("collar/**/*.py"), *on_board)]
    nodes = [node for source in sources for node in ast.walk(ast.parse(source))]
    assert not any(re.search(r"\bp\d\b|^ *nonlocal ", source, re.M) for source in sources)
    required = {}
    for node in nodes:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            bodies = [node] if isinstance(node, ast.FunctionDef) else node.body
            for body in bodies:
                if body is node or getattr(body, "name", "") == "__init__":
                    named = body.args.args[: len(body.args.args) - len(body.args.defaults)]
                    required.setdefault(node.name, set()).update(arg.arg for arg in named)
    for call in (node for node in nodes if isinstance(node, ast.Call)):
        called = getattr(call.func, "attr", None) or getattr(call.func, "id", None)
        assert not {word.arg for word in call.keywords} & required.get(called, set()), called
