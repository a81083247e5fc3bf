"""The part of a program that can run: a branch that is switched off says nothing of its era."""

import ast
from collections import Counter
from collections.abc import Sequence


def reachable_part(trees: Sequence[ast.Module]) -> ast.Module:
    """The trees as one, less their dead branches and unused functions. They are changed."""
    program = ast.Module([statement for tree in trees for statement in tree.body], [])
    _DeadBranches(program).visit(program)
    while True:
        used = {node.id for node in ast.walk(program) if isinstance(node, ast.Name)}
        used.add("main")  # `tf.app.run()` calls it without naming it
        kept = [
            x
            for x in program.body
            if not isinstance(x, ast.FunctionDef) or x.decorator_list or x.name in used
        ]
        if len(kept) == len(program.body):
            return program
        program.body = kept


class _DeadBranches(ast.NodeTransformer):
    """Decides each `if` on a constant, or on a name that is only ever given one."""

    def __init__(self, program: ast.Module) -> None:
        bindings: Counter[str] = Counter()
        for node in ast.walk(program):
            match node:
                case ast.Name(name, ast.Store()) | ast.arg(name):
                    bindings[name] += 1
        self.constants: dict[str, ast.Constant] = {}
        for statement in program.body:
            match statement:
                case ast.Assign([ast.Name(name)], ast.Constant() as value) if bindings[name] == 1:
                    self.constants[name] = value

    def constant(self, node: ast.expr) -> ast.Constant | None:
        match node:
            case ast.Constant():
                return node
            case ast.Name(name):
                return self.constants.get(name)
            case ast.UnaryOp(ast.Not(), operand) if known := self.constant(operand):
                return ast.Constant(not known.value)
            case ast.Compare(left, [ast.Eq() | ast.NotEq() as relation], [right]):
                if (a := self.constant(left)) and (b := self.constant(right)):
                    return ast.Constant((a.value == b.value) == isinstance(relation, ast.Eq))
        return None

    def visit_If(self, node: ast.If) -> ast.If | list[ast.stmt]:
        self.generic_visit(node)
        if known := self.constant(node.test):
            return node.body if known.value else node.orelse
        return node
