"""Telling from its source whether a program was written for TensorFlow 1.x or 2.x.

The eras disagree silently (the second argument of `nn.dropout` is what to keep in one and what to
drop in the other), so the choice is made before anything runs. The main evidence is a name that
only one API has, which needs no list here: the APIs themselves are asked.
"""

import ast
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path

from ..v2.missing import out_of_scope
from .imports import APIS, NAMESPACES
from .reachable import reachable_part

Name = tuple[str, ...]  # `tf.nn.relu` is ("nn", "relu"), whatever alias the program gave `tf`.

_IN_BOTH_ERAS = {"compat", "keras", "python"}
_OLD_KEYWORDS = {"keep_prob", "keep_dims", "reduction_indices", "dimension", "squeeze_dims"}
_GRAPH_WORDS = {"Session", "InteractiveSession", "MonitoredTrainingSession", "placeholder"}


@dataclass
class _Usage:
    """What some source files do with TensorFlow."""

    names: set[Name] = field(default_factory=set)
    old_arguments: bool = False
    calls_numpy: bool = False

    def mentions(self, *words: str) -> bool:
        return any(word in name for name in self.names for word in words)


def detect_era(sources: Iterable[str | bytes], folder: Path) -> int:
    """1 or 2, for a program made of `sources` whose local imports are found in `folder`."""
    sources = list(sources)
    trees = [_parse(source) for source in sources]
    reachable = _usage([reachable_part([_parse(source) for source in sources])])
    own = _usage(trees)
    whole = _usage([*trees, *_local_imports(trees, folder)])

    enables_eager = whole.mentions("enable_eager_execution", "enable_v2_behavior")
    builds_graph = whole.mentions(*_GRAPH_WORDS)
    for usage in (reachable, own):
        runs_eagerly = usage.calls_numpy or usage.mentions("GradientTape")
        if runs_eagerly and not enables_eager and not usage.mentions(*_GRAPH_WORDS, "contrib"):
            return 2  # Any 1.x name here is in code that never runs.
    # The program's own file speaks first: a shared utils.py often has parts that it never calls.
    for usage in (reachable, own, whole):
        if lead := _lead_of_1x(usage):
            return 1 if lead > 0 else 2
    # Only `compat.v1` is left to go by. On 2.x its graphs must be asked for.
    asks_for_graphs = whole.mentions("disable_eager_execution", "disable_v2_behavior", "Graph")
    return 1 if builds_graph and not asks_for_graphs else 2


def _lead_of_1x(usage: _Usage) -> int:
    """How many more signs there are of 1.x than of 2.x."""
    names = [name for name in usage.names if name and name[0] not in _IN_BOTH_ERAS]
    # 1.x has a little of some parts that are left out of 2.x, though TensorFlow has them in both.
    names = [name for name in names if not out_of_scope(".".join(name))]
    return usage.old_arguments + sum(_api_has(1, name) - _api_has(2, name) for name in names)


def _api_has(era: int, name: Name) -> bool:
    found = import_module(APIS[era])
    try:
        for attribute in name:
            if isinstance(found, NAMESPACES):  # Asking `flags.FLAGS` for more would have effects.
                found = getattr(found, attribute)
    except (AttributeError, NotImplementedError, ImportError):
        return False
    return True


def _parse(source: str | bytes) -> ast.Module:
    """A broken file says nothing here. Python reports it, and any warning, if it is run."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (SyntaxError, ValueError):
        return ast.Module([], [])


def _usage(trees: Iterable[ast.Module]) -> _Usage:
    nodes = [node for tree in trees for node in ast.walk(tree)]
    usage = _Usage()
    aliases: dict[str, Name] = {}
    assigned: set[Name] = set()

    def resolve(node: ast.AST) -> Name | None:
        if isinstance(node, ast.Attribute):
            parent = resolve(node.value)
            return None if parent is None else (*parent, node.attr)
        return aliases.get(node.id) if isinstance(node, ast.Name) else None

    for node in nodes:
        for alias, bound, imported in _bindings(node):
            if imported[0] == "tensorflow":
                usage.names.add(imported[1:])
                aliases[alias] = bound[1:]
        match node:
            case ast.Assign([ast.Name(alias)], value) if name := resolve(value):
                aliases[alias] = name  # As in `tf = tf.compat.v1`.
    for node in nodes:
        match node:
            case ast.Attribute(attr=attribute, ctx=ast.Load()):
                usage.calls_numpy |= attribute == "numpy"
                if name := resolve(node):
                    usage.names.add(name)
                elif attribute == "test_session":  # a method of tf.test.TestCase
                    usage.names.add(("Session",))
            case ast.Attribute(ctx=ast.Store()) if name := resolve(node):
                assigned.add(name)  # After `tf.log = tf.math.log`, `tf.log` is the program's own.
            case ast.Call(func=ast.Name(id=function)) if aliases.get("*") == ():
                if function in _GRAPH_WORDS:  # Other bare names may be the program's own.
                    usage.names.add((function,))
            case ast.Call(func=callee) if (name := resolve(callee)) and name[0] != "compat":
                usage.old_arguments |= _has_old_arguments(name, node)
    usage.names -= assigned
    return usage


def _has_old_arguments(name: Name, call: ast.Call) -> bool:
    if name == ("nn", "dropout") and len(call.args) > 1 and "keep" in ast.unparse(call.args[1]):
        return not isinstance(call.args[1], ast.BinOp)  # `1 - keep_prob` is a 2.x rate.
    return any(keyword.arg in _OLD_KEYWORDS for keyword in call.keywords)


def _bindings(node: ast.AST) -> Iterator[tuple[str, Name, Name]]:
    """For an absolute import: each name it binds, what that stands for, and what is imported."""
    if isinstance(node, ast.Import):
        for alias in node.names:
            path = tuple(alias.name.split("."))
            yield (alias.asname, path, path) if alias.asname else (path[0], path[:1], path)
    elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
        for alias in node.names:
            path = tuple(node.module.split(".")) + (() if alias.name == "*" else (alias.name,))
            yield alias.asname or alias.name, path, path


def _local_imports(trees: Iterable[ast.Module], root: Path) -> Iterator[ast.Module]:
    """Every file under `root` that the trees import, directly or through one another."""
    seen: set[Path] = set()
    pending = [(tree, root) for tree in trees]
    while pending:
        tree, folder = pending.pop()
        for path in _imported_files(tree, root, folder):
            if path not in seen and path.is_file():
                seen.add(path)
                imported = _parse(path.read_bytes())
                pending.append((imported, path.parent))
                yield imported


def _imported_files(tree: ast.Module, root: Path, folder: Path) -> Iterator[Path]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            base, modules = root, [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            base = folder.joinpath(*[".."] * (node.level - 1)).resolve() if node.level else root
            modules = [f"{node.module or ''}.{alias.name}".lstrip(".") for alias in node.names]
        else:
            continue
        for module in modules:
            path = base
            for part in module.split("."):
                path = path / part
                yield from (path.with_name(f"{part}.py"), path / "__init__.py")
