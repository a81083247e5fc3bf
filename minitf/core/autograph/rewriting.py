"""Blocks become functions, and statements and operators become calls."""

import ast
import itertools
from collections.abc import Sequence
from typing import Any

from .jumps import Block, parsed, without_jumps
from .names import Liveness, assigned, in_scope, mentioned

RUNTIME = "ag__"  # the name by which converted code calls `if_` and the rest
LEFT_ALONE = {"tf", "np", "print", "super"}  # calls that start so are never to the user's code


class Rewriter(ast.NodeTransformer):
    """Rewrites one function. Each nested function gets a rewriter of its own."""

    def __init__(self, class_name: str, outer: "Rewriter | None" = None) -> None:
        self._class_name = class_name
        self._outer = outer
        self._numbers = itertools.count(1)
        self._function: ast.FunctionDef | ast.Lambda | None = None
        self._set_in_blocks: set[str] = set()

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        if self._function is not None:
            is_generator = any(
                isinstance(x, ast.Yield | ast.YieldFrom) for x in in_scope(node.body)
            )
            is_exempt = any("do_not_convert" in ast.unparse(x) for x in node.decorator_list)
            return (
                node if is_generator or is_exempt else Rewriter(self._class_name, self).visit(node)
            )
        self._function = node
        has_docstring = ast.get_docstring(node) is not None and len(node.body) > 1
        docstring, body = node.body[:has_docstring], without_jumps(node.body[has_docstring:])
        self._live = Liveness(body)
        body = self._block(body)
        # A name that only blocks set must still belong to this function. An annotation says so.
        outer = self._live.globals | self._live.nonlocals
        known = {x.arg for x in ast.walk(node.args) if isinstance(x, ast.arg)} | assigned(body)
        unbound = sorted(self._set_in_blocks - known - outer)
        annotations = [parsed(f"{name}: object", node) for name in unbound]
        node.body = [*docstring, *self._declarations(outer, node), *annotations, *body]
        return node

    def visit_Lambda(self, node: ast.Lambda) -> ast.AST:
        self._function = self._function or node
        return self.generic_visit(node)

    def visit_ClassDef(self, node: ast.AST) -> ast.AST:
        return node  # its methods are converted when they are called

    visit_AsyncFunctionDef = visit_ClassDef

    # Statements

    def visit_If(self, node: ast.If) -> Block:
        blocks = [*node.body, *node.orelse]
        state = self._state(blocks, self._live.after[node])
        number = next(self._numbers)
        then = self._function_of(f"if_body_{number}", node.body, node)
        otherwise = node.orelse and self._function_of(f"else_body_{number}", node.orelse, node)
        jumping = f", jumping={vars(node)['jumping']}" if vars(node)["jumping"] else ""
        arguments = f"{then.name}, {otherwise.name if otherwise else None}, {state}{jumping}"
        return [then, *([otherwise] if otherwise else []), self._call("if_", node.test, arguments)]

    def visit_While(self, node: ast.While) -> Block:
        rest = self._loop_arguments(node, [node.test, *node.body])
        number = next(self._numbers)
        returning: Block = [ast.copy_location(ast.Return(node.test), node.test)]
        test = self._function_of(f"loop_test_{number}", returning, node)
        body = self._function_of(f"loop_body_{number}", node.body, node)
        header = parsed(test.name, node.test).value
        return [test, body, self._call("while_", header, f"{body.name}, {rest}")]

    def visit_For(self, node: ast.For) -> Block:
        rest = self._loop_arguments(node, [node.target, *node.body])
        unpacking = parsed("_ = item__", node.target)
        unpacking.targets = [node.target]
        name = f"loop_body_{next(self._numbers)}"
        body = self._function_of(name, [unpacking, *node.body], node, "item__")
        return [body, self._call("for_", node.iter, f"{name}, {rest}")]

    def visit_Assert(self, node: ast.Assert) -> ast.stmt:
        statement = self._call("assert_", node.test, "")
        statement.value.args += [self._deferred(node.msg)] if node.msg else []
        return statement

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        """A nonlocal name cannot be annotated."""
        plain = ast.Assign([node.target], node.value) if node.value else ast.Pass()
        return self.visit(ast.copy_location(plain, node))

    def visit_Global(self, node: ast.AST) -> ast.AST:
        return ast.copy_location(ast.Pass(), node)  # it is said again where it is needed

    visit_Nonlocal = visit_Global

    def _block(self, block: Block) -> Block:
        holder = ast.Module(block, [])
        self.generic_visit(holder)
        return [x for x in holder.body if not isinstance(x, ast.Pass)] or holder.body[:1]

    def _function_of(self, name: str, block: Block, beside: ast.stmt, parameter: str = "") -> Any:
        names = self._live.writes(*block)
        self._set_in_blocks |= names
        function = parsed(f"def {name}({parameter}): pass", beside)
        function.body = [*self._declarations(names, beside), *self._block(block)]
        return function

    def _declarations(self, names: set[str], beside: ast.AST) -> Block:
        kinds = {"global": names & self._live.globals, "nonlocal": names - self._live.globals}
        return [parsed(f"{kind} {', '.join(sorted(x))}", beside) for kind, x in kinds.items() if x]

    def _call(self, name: str, first: ast.expr, rest: str) -> Any:
        statement = parsed(f"{RUNTIME}.{name}(_, {rest})", first)
        statement.value.args[0] = self.visit(first)
        return statement

    def _state(self, block: Sequence[ast.AST], live: set[str]) -> str:
        """What the block changes that matters outside it: names, attributes and items."""
        written = self._live.writes(*block)
        places = {}
        for node in in_scope(block):
            if isinstance(node, ast.Attribute | ast.Subscript) and isinstance(node.ctx, ast.Store):
                owner = ast.unparse(node.value)
                if _is_fixed(node, written):
                    places[ast.unparse(node)] = self._place(node)
                elif isinstance(node, ast.Subscript) and _is_fixed(node.value, written):
                    places[f"{owner}[:]"] = f"*{RUNTIME}.items({owner!r}, lambda: {owner})"
        return f"[{', '.join([*map(repr, sorted(written & live)), *places.values()])}]"

    def _place(self, node: Any) -> str:
        owner = f"{ast.unparse(node)!r}, lambda: {ast.unparse(node.value)}"
        if isinstance(node, ast.Subscript):
            return f"{RUNTIME}.Item({owner}, lambda: ({ast.unparse(node.slice)}))"
        is_private = node.attr.startswith("__") and not node.attr.endswith("__")
        prefix = (
            f"_{self._class_name.lstrip('_')}" if is_private and self._class_name != "_" else ""
        )
        return f"{RUNTIME}.Attribute({owner}, {prefix + node.attr!r})"

    def _loop_arguments(self, loop: ast.For | ast.While, block: Sequence[ast.AST]) -> str:
        arguments = [self._state(block, self._live.in_body[loop])]
        if outputs := sorted(self._live.writes(*block) & self._live.after[loop]):
            arguments.append(f"outputs={outputs}")
        if stops := vars(loop)["stops"]:
            arguments.append(f"stops={stops}")
        for statement in loop.body:
            match statement:
                case ast.Expr(ast.Call(func=name)) if ast.unparse(name).endswith(
                    "set_loop_options"
                ):
                    arguments.append(f"options=lambda: {ast.unparse(statement)}")
        return ", ".join(arguments)

    # Expressions

    def visit_Call(self, node: ast.Call) -> ast.AST:
        root: Any = node.func
        while isinstance(root, ast.Attribute):
            root = root.value
        self.generic_visit(node)
        if getattr(root, "id", None) not in LEFT_ALONE:
            node.func = _runtime("converted", node.func, node.func)
        elif root.id == "super" and not node.args and (first := self._first_parameter()):
            # Without arguments it would take the first parameter of the block that it is now in.
            node.args = parsed(f"__class__, {first}", node).value.elts
        return node

    def _first_parameter(self) -> str | None:
        assert self._function is not None
        parameters = [*self._function.args.posonlyargs, *self._function.args.args]
        if parameters:
            return parameters[0].arg
        return self._outer._first_parameter() if self._outer else None

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        self.generic_visit(node)
        return _runtime("not_", node, node.operand) if isinstance(node.op, ast.Not) else node

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.AST:
        first, *others = node.values
        if assigned(others):  # `:=` would set its name inside the lambda
            return self.generic_visit(node)
        rest = (
            others[0] if len(others) == 1 else ast.copy_location(ast.BoolOp(node.op, others), node)
        )
        name = "and_" if isinstance(node.op, ast.And) else "or_"
        return _runtime(name, node, self.visit(first), self._deferred(rest))

    def visit_IfExp(self, node: ast.IfExp) -> ast.AST:
        if assigned([node.body, node.orelse]):
            return self.generic_visit(node)
        branches = map(self._deferred, (node.body, node.orelse))
        return _runtime("choose", node, self.visit(node.test), *branches)

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        """`a < b < c` hides an `and`, and evaluates b once."""
        if len(node.ops) == 1 or assigned([node]):
            return self.generic_visit(node)
        name = f"middle_{len(node.ops)}__"
        call = parsed(f"(lambda first__, {name}: first__ < {name} and {name} < _)()", node).value
        first, rest = call.func.body.values
        first.ops, rest.ops, rest.comparators = node.ops[:1], node.ops[1:], node.comparators[1:]
        call.args = [node.left, node.comparators[0]]
        return self.generic_visit(call)

    def _deferred(self, value: ast.expr) -> ast.expr:
        function = parsed("lambda: _", value).value
        function.body = self.visit(value)
        return function


def _runtime(name: str, beside: ast.AST, *arguments: ast.expr) -> ast.expr:
    call = parsed(f"{RUNTIME}.{name}()", beside).value
    call.args = list(arguments)
    return call


def _is_fixed(place: ast.AST, written: set[str]) -> bool:
    """Whether `a.b` or `a[k]` is one and the same place throughout the block."""
    varies = any(isinstance(node, ast.Call | ast.Slice) for node in ast.walk(place))
    return not varies and written.isdisjoint(mentioned(place))
