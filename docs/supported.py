"""Write supported.md from the names that the two APIs have: `python docs/supported.py`.

Each line of tensorflow-names.txt is a namespace, then what `dir` lists for it in TensorFlow 1.15.5
or 2.22.1. The APIs are asked for each of those, so minitf's own helpers stay out of the page.
"""

from collections.abc import Iterable, Iterator
from operator import attrgetter
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

import minitf
import minitf.v1
from minitf.v2.missing import OUT_OF_SCOPE

HERE = Path(__file__).parent
INTRODUCTION = """\
# What is supported

These are the TensorFlow names that minitf has. The 2.x API is `import minitf as tf`, and the 1.x
API is `import minitf.v1 as tf`. A name that both have takes each era's own arguments and defaults.
[differences.md](differences.md) lists where results or behaviour differ from TensorFlow's.

`python docs/supported.py` writes this page from the code, and a test keeps it current.

| Namespace | Both | 2.x only | 1.x only |
|---|---|---|---|"""
LEFT_OUT = """
## Left out

Touching one of these names raises an `AttributeError` that says what to use.

| Left out | Use | Names under `tf` |
|---|---|---|"""


def has(api: Any, namespace: str, name: str) -> bool:
    try:
        value = attrgetter(f"{namespace}.{name}")(SimpleNamespace(tf=api))
    except AttributeError:
        return False
    # A namespace has a row of its own, but a data set is just one entry.
    return namespace == "tf.keras.datasets" or not isinstance(value, ModuleType | SimpleNamespace)


def row(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


def quoted(names: Iterable[str]) -> str:
    return " ".join(f"`{name}`" for name in sorted(names, key=lambda name: (name.lower(), name)))


def lines() -> Iterator[str]:
    yield INTRODUCTION
    for line in (HERE / "tensorflow-names.txt").read_text(encoding="utf-8").splitlines():
        namespace, *names = line.split()
        new, old = ({n for n in names if has(api, namespace, n)} for api in (minitf, minitf.v1))
        yield row(*map(quoted, ([namespace], new & old, new - old, old - new)))
    yield LEFT_OUT
    for (subject, substitute), listed in OUT_OF_SCOPE.items():
        yield row(subject[0].upper() + subject[1:], substitute, quoted(listed.split()))


def page() -> str:
    return "\n".join(lines()) + "\n"


if __name__ == "__main__":
    (HERE / "supported.md").write_text(page(), encoding="utf-8")
