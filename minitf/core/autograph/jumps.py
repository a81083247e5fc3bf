"""`break`, `continue` and `return` cannot leave a block that has become a function.

So each sets a flag instead, and whatever it would have skipped runs only if the flag is not set.
If the jump depends on a tensor, the flag is a tensor too, like any other name that a branch sets.
"""

import ast
import itertools
from collections.abc import Iterator
from typing import Any

RESULT, RETURNED = "result__", "returned__"

Block = list[ast.stmt]
Loop = ast.For | ast.While


def without_jumps(body: Block) -> Block:
    """A function's body with a single `return`, at its end, and no `break` or `continue`.

    Each loop gains `stops`, the flags that end it. Each `if` gains `jumping`, the numbers of its
    branches that never go on to what follows.
    """
    lowering = _Lowering(has_early_returns=any(map(_returns_from_a_block, body)))
    if not lowering.has_early_returns:
        return lowering.block(body, None)[0]
    ending = [] if always_jumps(body) else [ast.copy_location(ast.Return(None), body[-1])]
    statements, _ = lowering.block([*body, *ending], None)
    return [_set(RETURNED, False, body[0]), *statements, parsed(f"return {RESULT}", body[-1])]


def blocks_of(statement: ast.stmt) -> Iterator[tuple[Any, str]]:
    """Where the blocks directly inside a statement are: a node and the name of its field."""
    if not isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        parts = [statement, *getattr(statement, "handlers", ()), *getattr(statement, "cases", ())]
        for part, field in itertools.product(parts, ("body", "orelse", "finalbody")):
            if getattr(part, field, None):
                yield part, field


def always_jumps(block: Block) -> bool:
    match block[-1:]:
        case [ast.Return() | ast.Break() | ast.Continue() | ast.Raise()]:
            return True
        case [ast.If(body=body, orelse=orelse)]:
            return always_jumps(body) and always_jumps(orelse)
        case [ast.While(test=ast.Constant(value=True), body=body)]:
            return not _has(body, ast.Break)
    return False


def _has(block: Block, jump: type) -> bool:
    def inner_blocks(statement: ast.stmt) -> Iterator[Block]:
        for part, field in blocks_of(statement):
            if jump is ast.Return or not (isinstance(part, Loop) and field == "body"):
                yield getattr(part, field)

    return any(isinstance(x, jump) or any(_has(b, jump) for b in inner_blocks(x)) for x in block)


def _returns_from_a_block(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.If | Loop):
        return _has([statement], ast.Return)
    inner = (x for part, field in blocks_of(statement) for x in getattr(part, field))
    return any(map(_returns_from_a_block, inner))


class _Lowering:
    """Its methods return new statements, and the flags that those may set."""

    def __init__(self, has_early_returns: bool) -> None:
        self.has_early_returns = has_early_returns
        self._loop_numbers = itertools.count(1)

    def block(self, block: Block, loop: int | None) -> tuple[Block, set[str]]:
        done: Block = []
        for place, statement in enumerate(block):
            rest = block[place + 1 :]
            if isinstance(statement, ast.If) and rest and self._takes_the_rest(statement):
                other = "orelse" if always_jumps(statement.body) else "body"
                getattr(statement, other).extend(rest)
                rest = []
            statements, flags = self.statement(statement, loop)
            done += statements
            if flags or not rest:
                rest, later_flags = self.block(rest, loop)
                return done + _unless(flags, rest), flags | later_flags
        return done, set()

    def _takes_the_rest(self, statement: ast.If) -> bool:
        """After `if ...: return`, the rest of the block is simply the other branch."""
        jumping = [x for x in (statement.body, statement.orelse) if always_jumps(x)]
        return len(jumping) == 1 and not isinstance(jumping[0][-1], ast.Raise)

    def statement(self, statement: ast.stmt, loop: int | None) -> tuple[Block, set[str]]:
        match statement:
            case ast.Return(value=value) if self.has_early_returns:
                keep = parsed(f"{RESULT} = None", statement)
                keep.value = value or keep.value
                return [keep, _set(RETURNED, True, statement)], {RETURNED}
            case ast.Break() | ast.Continue():
                flag = f"{'broke' if isinstance(statement, ast.Break) else 'skipped'}_{loop}__"
                return [_set(flag, True, statement)], {flag}
            case ast.For() | ast.While():
                return self.loop(statement, loop)
            case ast.If(body=body, orelse=orelse):
                jumping = [number for number, x in enumerate([body, orelse]) if always_jumps(x)]
                vars(statement)["jumping"] = jumping
        flags: set[str] = set()
        for part, field in blocks_of(statement):
            block, more = self.block(getattr(part, field), loop)
            is_else_of_try = field == "orelse" and not isinstance(part, ast.If)
            setattr(part, field, _unless(flags, block) if is_else_of_try else block)
            flags |= more
        return [statement], flags

    def loop(self, loop: Loop, outer: int | None) -> tuple[Block, set[str]]:
        number = next(self._loop_numbers)
        broke, skipped = f"broke_{number}__", f"skipped_{number}__"
        body, flags = self.block(loop.body, number)
        stops = flags - {skipped}
        otherwise, later_flags = self.block(loop.orelse, outer)
        loop.body = [_set(skipped, False, loop)] * (skipped in flags) + body
        loop.orelse = []
        vars(loop)["stops"] = sorted(stops)
        start = [_set(broke, False, loop)] * (broke in flags)
        return [*start, loop, *_unless(stops, otherwise)], stops - {broke} | later_flags


def _unless(flags: set[str], block: Block) -> Block:
    if not (flags and block):
        return block
    guard = parsed(f"if not ({' or '.join(sorted(flags))}): pass", block[0])
    vars(guard).update(body=block, jumping=[1])
    return [guard]


def _set(flag: str, value: bool, beside: ast.stmt) -> ast.stmt:
    return parsed(f"{flag} = {value}", beside)


def parsed(text: str, beside: ast.AST) -> Any:
    """A statement that claims the place of another, for tracebacks."""
    statement = ast.parse(text).body[0]
    for node in ast.walk(statement):
        ast.copy_location(node, beside)
    return statement
