"""Takes from a firmware module what would only fill the board's heap. Its lines stay in place.

MicroPython keeps every different name in its heap for good, with those of parameters, and gives
each imported name an entry in its module. This saves about 15 KB on the 64-bit interpreter.
"""

import ast
import io
import re
import tokenize

# The board's compiler knows these by itself. They are imported for CPython and mypy.
_HOST_ONLY_IMPORT = re.compile(
    r"^(import micropython|from micropython import const|from collar\.pointers import .*)$", re.M
)


def slim(source: str) -> str:
    """Number the private names as `_0`, `_1` and so on, and the parameters as `p0`, `p1`.

    A parameter with a default keeps its name, so only those may be passed by keyword.
    """
    source = _HOST_ONLY_IMPORT.sub("", source).replace("TYPE_CHECKING", "_TYPE_CHECKING")
    constants = re.findall(r"^(_\w+) = const\(", source, re.M)  # the compiler drops these names
    parameters = _numbered_parameters(ast.parse(source))
    numbers: dict[str, int] = {}
    tokens = list(tokenize.generate_tokens(io.StringIO(source).readline))
    for index, token in enumerate(tokens):
        name = token.string
        if token.start in parameters and token.type == tokenize.NAME:
            name = parameters[token.start]
        elif re.fullmatch(r"_[a-zA-Z]\w*", name) and name not in constants:
            name = f"_{numbers.setdefault(name, len(numbers))}"
        tokens[index] = token._replace(string=name)
    return str(tokenize.untokenize(tokens))


def _numbered_parameters(scope: ast.Module | ast.ClassDef) -> dict[tuple[int, int], str]:
    """The new name at each line and column where a function or a method names a parameter."""
    found: dict[tuple[int, int], str] = {}
    for node in scope.body:
        if isinstance(node, ast.ClassDef):
            found |= _numbered_parameters(node)
        elif isinstance(node, ast.FunctionDef):
            required = node.args.args[: len(node.args.args) - len(node.args.defaults)]
            names = {parameter.arg: f"p{index}" for index, parameter in enumerate(required)}
            for part in ast.walk(node):
                if isinstance(part, ast.Name | ast.arg):
                    name = part.id if isinstance(part, ast.Name) else part.arg
                    if name in names:
                        found[part.lineno, part.col_offset] = names[name]
    return found
