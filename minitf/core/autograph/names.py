"""Which names a block sets, and which of them are *live*: read later, before they are set again.

Only those have to come out of a branch or go round a loop. The others are its own business, so
they may be set in one branch only, or change their shape from turn to turn.
"""

import ast
from collections.abc import Iterable, Iterator

from .jumps import Block, blocks_of

_SCOPES = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda | ast.ClassDef


def in_scope(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """The nodes and all within them, but for the insides of nested functions and classes."""
    for node in nodes:
        yield node
        if isinstance(node, ast.comprehension):  # whose target is its own
            yield from in_scope([node.iter, *node.ifs])
        elif not isinstance(node, _SCOPES):
            yield from in_scope(ast.iter_child_nodes(node))


def assigned(nodes: Iterable[ast.AST]) -> set[str]:
    found = set()
    for node in in_scope(nodes):
        match node:
            case ast.Name(id=name, ctx=ast.Store() | ast.Del()) | ast.MatchMapping(rest=str(name)):
                found.add(name)
            case ast.alias(name=name, asname=other):
                found.add(other or name.partition(".")[0])
            case object(name=str(name)):  # def, class, `except ... as` and `case`
                found.add(name)
    return found


def declared(nodes: Iterable[ast.AST], kind: type[ast.Global | ast.Nonlocal]) -> set[str]:
    return {name for node in in_scope(nodes) if isinstance(node, kind) for name in node.names}


def mentioned(node: ast.AST) -> set[str]:
    """The names that it may read. Those that a nested function reads count where it is defined."""
    match node:
        case ast.Name(id=name, ctx=context):
            return set() if isinstance(context, ast.Store) else {name}
        case ast.AugAssign(target=ast.Name(id=name), value=value):
            return {name} | mentioned(value)
    found = set().union(*map(mentioned, ast.iter_child_nodes(node)))
    if isinstance(node, ast.FunctionDef | ast.Lambda):
        body = node.body if isinstance(node.body, list) else []
        own = {x.arg for x in ast.walk(node.args) if isinstance(x, ast.arg)} | assigned(body)
        return found - (own - declared(body, ast.Nonlocal)) | mentioned(node.args)
    if generators := getattr(node, "generators", None):
        return found - assigned(x.target for x in generators) | mentioned(generators[0].iter)
    return found


class Liveness:
    """Works backwards through a function that has no jumps, noting what is live at each block."""

    def __init__(self, body: Block) -> None:
        self.after: dict[ast.stmt, set[str]] = {}
        self.in_body: dict[ast.stmt, set[str]] = {}  # of a loop: what a turn needs from before it
        self.globals = declared(body, ast.Global)
        self.nonlocals = declared(body, ast.Nonlocal)
        self._helpers: dict[str, ast.AST] = {}  # the functions that it defines
        for node in in_scope(body):
            match node:
                case ast.FunctionDef(name=name) | ast.Assign([ast.Name(name)], ast.Lambda()):
                    self._helpers[name] = node
        self._block(body, set(), self.globals | self.nonlocals)

    def reads(self, *nodes: ast.AST) -> set[str]:
        """To mention a helper is to read all that it reads."""
        found = set().union(*map(mentioned, nodes))
        pending = list(found & self._helpers.keys())
        while pending:
            new = mentioned(self._helpers[pending.pop()]) - found
            found |= new
            pending += new & self._helpers.keys()
        return found

    def writes(self, *nodes: ast.AST) -> set[str]:
        """To mention a helper is to set all that it declares nonlocal."""
        helpers = [self._helpers[name] for name in self.reads(*nodes) & self._helpers.keys()]
        bodies = [x.body for x in helpers if isinstance(x, ast.FunctionDef)]
        return assigned(nodes).union(*[declared(body, ast.Nonlocal) for body in bodies])

    def _block(self, block: Block, live: set[str], always: set[str]) -> set[str]:
        """What is live before the block, given what is live after it, and `always` within it."""
        for statement in reversed(block):
            self.after[statement] = live | always
            live = self._statement(statement, live, always)
        return live

    def _statement(self, statement: ast.stmt, live: set[str], always: set[str]) -> set[str]:
        match statement:
            case ast.If(test=test, body=body, orelse=orelse):
                either = self._block(body, live, always) | self._block(orelse, live, always)
                return either | self.reads(test)
            case ast.For() | ast.While():
                return self._loop(statement, live, always)
            case ast.With(items=items, body=body):
                return self._block(body, live, always) - assigned(items) | self.reads(*items)
            case ast.Raise():
                return self.reads(statement)
        if blocks := list(blocks_of(statement)):  # try and match, which may leave a block anywhere
            live = live | self.reads(statement)
            for part, field in blocks:
                self._block(getattr(part, field), live, always | self.after[statement])
            return live
        return live - assigned([statement]) | self.reads(statement)

    def _loop(self, loop: ast.For | ast.While, live: set[str], always: set[str]) -> set[str]:
        is_for = isinstance(loop, ast.For)
        header = loop.target if isinstance(loop, ast.For) else loop.test
        # What one turn needs does not depend on the later ones, so two passes are enough.
        needed = self._block(loop.body, set(), always) - assigned([header])
        needed |= self.reads(header) | set(vars(loop)["stops"])
        self.in_body[loop] = needed
        self._block(loop.body, live | needed, always)
        return live | needed | (self.reads(vars(loop)["iter"]) if is_for else set())
