"""From a function to its syntax tree, and from the rewritten tree back to a function.

The new code keeps the file and lines of the old, so tracebacks and debuggers show what was written.
"""

import __future__

import ast
import copy
import functools
import linecache
import warnings
from inspect import CO_ASYNC_GENERATOR, CO_COROUTINE, CO_GENERATOR
from types import CellType, CodeType, FunctionType

from .rewriting import RUNTIME, Rewriter

Definition = ast.FunctionDef | ast.Lambda


def convert(function: FunctionType, runtime: object) -> FunctionType:
    """The function with its control flow as calls to `runtime`; or itself, if it has no source.

    The two share their globals and closures, so each sees what the other changes.
    """
    old = function.__code__
    code = _converted_code(old, old.co_filename, _source_of(function))
    if code is None:
        return function
    cells = dict(zip(old.co_freevars, function.__closure__ or ())) | {RUNTIME: CellType(runtime)}
    closure = tuple(cells.get(name, CellType()) for name in code.co_freevars)
    new = FunctionType(code, function.__globals__, None, function.__defaults__, closure)
    new.__kwdefaults__ = function.__kwdefaults__
    return new


def converted_text(function: FunctionType) -> str | None:
    tree = _rewritten(function.__code__, _source_of(function))
    return ast.unparse(tree) if tree else None


def _source_of(function: FunctionType) -> str:
    return "".join(linecache.getlines(function.__code__.co_filename, function.__globals__))


@functools.lru_cache(1024)
def _converted_code(old: CodeType, file: str, source: str) -> CodeType | None:
    tree = _rewritten(old, source)
    if tree is None:
        return None
    # Compiled inside a function that has the free names, and a class that gives `__private` names
    # their meaning. Neither is run: only the innermost code is taken.
    names = ", ".join({RUNTIME, *old.co_freevars})
    kind = _class_of(old)
    declaration = "pass" if kind in old.co_freevars else f"global {kind}"  # as it was for the old
    module = ast.parse(f"def outer({names}):\n {declaration}\n class {kind}: pass")
    inner = ast.copy_location(ast.Expr(tree), tree) if isinstance(tree, ast.Lambda) else tree
    module.body[0].body[1].body = [inner]  # type: ignore[attr-defined]
    flags = old.co_flags & __future__.annotations.compiler_flag
    with warnings.catch_warnings(action="ignore"):  # Python gave them when it read the file
        code = compile(module, file, "exec", flags, dont_inherit=True)
    for _ in ("outer", "class", "function"):
        code = [each for each in code.co_consts if isinstance(each, CodeType)][-1]
    return code.replace(co_qualname=old.co_qualname)


def _class_of(code: CodeType) -> str:
    path = code.co_qualname.split(".")  # in which "<locals>" follows each function
    classes = [
        name for name, after in zip(path, path[1:]) if "<" not in name and after != "<locals>"
    ]
    return classes[-1] if classes else "_"


def _rewritten(code: CodeType, source: str) -> Definition | None:
    is_resumable = code.co_flags & (CO_GENERATOR | CO_COROUTINE | CO_ASYNC_GENERATOR)
    tree = None if is_resumable or RUNTIME in code.co_freevars else _definition(code, source)
    if tree is None:
        return None
    tree = copy.deepcopy(tree)
    # Decorators, defaults and annotations were evaluated when the function was defined.
    tree.args.defaults = []
    tree.args.kw_defaults = [None] * len(tree.args.kwonlyargs)
    for parameter in _parameters(tree):
        parameter.annotation = None
    if isinstance(tree, ast.FunctionDef):
        vars(tree).update(decorator_list=[], returns=None, type_params=[])
    return ast.fix_missing_locations(Rewriter(_class_of(code)).visit(tree))


def _parameters(tree: Definition) -> list[ast.arg]:
    return [node for node in ast.iter_child_nodes(tree.args) if isinstance(node, ast.arg)]


def _definition(code: CodeType, source: str) -> Definition | None:
    """Of several lambdas on a line, it is the innermost that holds all of the code's positions."""
    spans = [
        ((line, column), (end_line, end_column))
        for line, end_line, column, end_column in code.co_positions()
        if column is not None and (line, column) != (end_line, end_column)
    ]

    def fits(tree: Definition) -> bool:
        if not {parameter.arg for parameter in _parameters(tree)} <= set(code.co_varnames):
            return False
        if isinstance(tree, ast.FunctionDef):
            return tree.name == code.co_name
        start = tree.body.lineno, tree.body.col_offset
        end = tree.body.end_lineno, tree.body.end_col_offset
        is_within = all(start <= first and last <= end for first, last in spans)
        return code.co_name == "<lambda>" and bool(spans) and is_within

    found = list(filter(fits, _definitions(source).get(code.co_firstlineno, [])))
    return found[-1] if found else None


@functools.lru_cache(32)
def _definitions(source: str) -> dict[int, list[Definition]]:
    """The functions in a file or a notebook's cell, by their first lines, the outer ones first."""
    found: dict[int, list[Definition]] = {}
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(source)
    except SyntaxError:  # the file has changed since it was run
        return found
    for node in ast.walk(module):
        if isinstance(node, Definition):
            first = [*getattr(node, "decorator_list", ()), node][0]
            found.setdefault(first.lineno, []).append(node)
    return found
