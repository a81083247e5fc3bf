"""`minitf.v1` finds its names as it runs, so editors need a list. To write that afresh:

python -m tests.v1.test_completion
"""

import ast
import sys
import textwrap
from collections import defaultdict
from pathlib import Path
from types import ModuleType

import minitf as tf
import minitf.v1 as v1

PATH = Path(v1.__file__).with_name("for_editors.py")
SPELLED_OUT = ("layers", "losses", "metrics", "nn", "summary", "train")
HEAD = '''"""The 1.x names, for editors only. tests/v1/test_completion.py writes this."""

# fmt: off
# ruff: noqa
# mypy: ignore-errors
from typing import TYPE_CHECKING

if TYPE_CHECKING:
'''


def public(namespace):
    own_folders = {path.name for path in PATH.parents[1].iterdir()} - {"keras"}
    return [name for name in dir(namespace) if name[0] != "_" and name not in own_folders]


def origin(name, value):
    """The module that an editor can read it from, and its name there."""
    own_name, home = getattr(value, "__name__", name), getattr(value, "__module__", "")
    if not isinstance(value, ModuleType) and own_name in vars(sys.modules.get(home, tf)):
        return home or "minitf", own_name
    return next(((x.__name__, name) for x in (tf, tf.math) if name in dir(x)), None)


def lines_for(namespace, indent, skipped=()):
    imported, others = defaultdict(list), []
    for name in sorted({*public(namespace)} - {*skipped}):
        if found := origin(name, getattr(namespace, name)):
            imported[found[0]].append(name if found[1] == name else f"{found[1]}~as~{name}")
        else:
            others.append(name)
    for home in sorted(imported):
        statement = f"from {home} import ({', '.join(imported[home])})"
        for line in textwrap.wrap(statement, 96 - len(indent), subsequent_indent="    "):
            yield indent + line.replace("~", " ")
    for line in textwrap.wrap(" ".join(f"{name}~=" for name in others), 92 - len(indent)):
        yield indent + line.replace("~", " ") + " ..."


def test_editors_are_told_every_name_and_no_other():
    listed = set()
    for node in ast.parse(PATH.read_bytes()).body[-1].body:
        if isinstance(node, ast.ImportFrom):
            listed.update(alias.asname or alias.name for alias in node.names)
        else:
            listed.update([node.name] if "name" in vars(node) else (x.id for x in node.targets))
    assert listed == set(public(v1)), __doc__


if __name__ == "__main__":
    lines = list(lines_for(v1, "    ", SPELLED_OUT))
    for name in SPELLED_OUT:
        lines += "", f"    class {name}:", *lines_for(getattr(v1, name), " " * 8)
    PATH.write_bytes((HEAD + "\n".join(lines) + "\n").encode())
