"""A graph as a listing and as a picture."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from ..compiler.ir import ControlOp, Node, Spec, Subgraph, Value
from .pictures import Box, View, draw


def is_backward(node: Node) -> bool:
    return bool(node.source and node.source.gradient_of)


def forward_part(subgraph: Subgraph) -> Subgraph:
    """The nodes that come before any gradient or update, less those that only serve one."""
    later: set[int] = set()
    nodes = []
    for node in subgraph.nodes:
        if is_backward(node) or node.op.writes or any(id(x) in later for x in node.operands):
            later.update(map(id, node.outputs))
        else:
            nodes.append(node)
    # What reads an optimizer's own state is no part of the model.
    used = {id(x) for node in nodes for x in node.operands} | set(map(id, subgraph.outputs))
    nodes = [n for n in nodes if id((n.outputs or [None])[0]) in used or _computes(n)]
    return Subgraph(subgraph.inputs, nodes, [x for x in subgraph.outputs if id(x) not in later])


def _computes(node: Node) -> bool:
    return any(not (x.is_variable or x.is_constant) for x in node.inputs) or node.op.effect


def distinct(names: Sequence[str]) -> list[str]:
    """The names, each on one line, numbered where they repeat."""
    seen: Counter[str] = Counter()
    unique = []
    for name in (" ".join(name.split()) for name in names):
        unique.append(f"{name}#{seen[name] + 1}" if seen[name] else name)
        seen[name] += 1
    return unique


def short(spec: Spec) -> str:
    """A spec for the label of an arrow, where float32 goes without saying."""
    return repr(spec).removeprefix("float32").replace(" ", "")


def _literal(value: Value) -> str | None:
    """A constant that is small enough to write out."""
    if not value.is_constant or value.spec.size > 4 or not value.spec.dtype.has_kernels:
        return None
    numbers = ", ".join(f"{number:.4g}" for number in value.array.ravel().tolist())
    return f"[{numbers}]" if value.spec.shape else numbers


class GraphView(View):
    def __init__(self, title: str, subgraph: Subgraph, input_names: Sequence[str]) -> None:
        self.title, self.subgraph = title, subgraph
        used = {id(x) for node in subgraph.nodes for x in node.operands}
        named = zip(subgraph.inputs, distinct(input_names))
        self._inputs = [(value, name) for value, name in named if id(value) in used]

    def __str__(self) -> str:
        names = {id(value): name for value, name in self._inputs}
        rows = [
            (f"{'variable' if x.is_variable else 'input'} {n}", repr(x.spec), "")
            for x, n in self._inputs
        ]
        rows += _rows(self.subgraph, names, itertools.count(1))
        return "\n".join([f"{self.title}:", *columns(rows)])

    def figure(self) -> Any:
        boxes = [Box(name, "variable" if x.is_variable else "input") for x, name in self._inputs]
        made_by = {id(x): box for (x, _), box in zip(self._inputs, boxes)}
        boxes += _boxes(self.subgraph, made_by, "")
        return draw(self.title, connected(boxes))


def inner_graphs(node: Node) -> Iterator[tuple[str, Subgraph, Sequence[Value], Sequence[Value]]]:
    """For a branch or a loop, each subgraph: its title, its own inputs, and the node's operands
    that its other inputs stand for."""
    if not isinstance(node.op, ControlOp):
        return
    carried = node.attrs.get("carried", 0)
    titles = {"If": ["then", "else"], "While": ["condition", "body"]}.get(node.op.name)
    for number, graph in enumerate(node.subgraphs):
        operands = node.inputs[len(node.inputs) - len(graph.inputs) + carried :]
        yield (
            titles[number] if titles else f"case {number}",
            graph,
            graph.inputs[:carried],
            operands,
        )


def _name(x: Any, names: dict[int, str]) -> str:
    if not isinstance(x, Value):
        return repr(x)
    return names.get(id(x)) or _literal(x) or f"<{x.spec}>"


def _rows(
    subgraph: Subgraph, names: dict[int, str], numbers: Iterator[int]
) -> Iterator[tuple[str, str, str]]:
    for node, number in zip(subgraph.nodes, numbers):
        results = [
            f"t{number}" + f".{i}" * (len(node.outputs) > 1) for i in range(len(node.outputs))
        ]
        inner = list(inner_graphs(node))
        # What a subgraph captures is named where it is used.
        inputs = node.inputs[: node.attrs.get("carried", 1)] if inner else node.inputs
        settings = {} if inner else node.attrs
        words = [_name(x, names) for x in inputs]
        words += [f"{key}={_name(x, names)}" for key, x in settings.items() if x is not False]
        call = f"{node.op.name}({', '.join(words)})"
        note = f"gradient of {node.source.gradient_of}" if node.source and is_backward(node) else ""
        specs = ", ".join(repr(x.spec) for x in node.outputs)
        yield f"{', '.join(results)} = {call}" if results else call, specs, note
        for title, graph, own, operands in inner:
            state = [f"s{number}.{i}" for i in range(len(own))]
            names.update(zip(map(id, graph.inputs), [*state, *[_name(x, names) for x in operands]]))
            yield f"  {title}({', '.join(state)}):" if state else f"  {title}:", "", ""
            for text, *others in _rows(graph, names, numbers):
                yield f"    {text}", others[0], others[1]
        names.update(zip(map(id, node.outputs), results))
    if subgraph.outputs:
        yield f"return {', '.join(_name(x, names) for x in subgraph.outputs)}", "", ""


def _boxes(subgraph: Subgraph, made_by: dict[int, Box], place: str) -> Iterator[Box]:
    """A branch's or a body's boxes say where they are, and lead to the box of their node."""

    def arrows(values: Sequence[Value]) -> list[tuple[Box, str]]:
        return [(made_by[id(x)], short(x.spec)) for x in values if id(x) in made_by]

    for node in subgraph.nodes:
        for x in node.operands:
            if x.is_constant and not _literal(x):
                yield made_by.setdefault(id(x), Box("constant", "input"))
        # An update names its variable: an arrow from there would cross the whole picture.
        operands = list(node.operands[node.op.writes :])
        for number, (title, graph, own, captured) in enumerate(inner_graphs(node)):
            if number == 0:
                operands = [] if own else operands[:1]
                state = [
                    Box(f"{place}state", "control", arrows([x])) for x in node.inputs[: len(own)]
                ]
                yield from state
            made_by.update(zip(map(id, own), state))
            pairs = zip(graph.inputs[len(own) :], captured)
            made_by.update((id(x), made_by[id(y)]) for x, y in pairs if id(y) in made_by)
            yield from _boxes(graph, made_by, f"{title}: ")
            operands += graph.outputs
        written = [made_by[id(x)].label for x in node.inputs[: min(node.op.writes, 1)]]
        literals = list(filter(None, map(_literal, operands)))
        kind = "update" if node.op.writes else "backward" if is_backward(node) else "forward"
        label = " ".join([place + node.op.name, *(written or literals)])
        yield (box := Box(label, "control" if node.subgraphs else kind, arrows(operands)))
        made_by.update((id(x), box) for x in node.outputs)


def connected(boxes: list[Box]) -> list[Box]:
    """Each box once, without the inputs that no arrow leaves."""
    needed = {source for box in boxes for source, _ in box.needs}
    return [b for b in dict.fromkeys(boxes) if b in needed or b.kind not in ("input", "variable")]


def columns(rows: Sequence[Sequence[str]]) -> list[str]:
    """Rows as indented lines whose columns line up, unless a cell is very long."""
    widths = [max(len(cell) if len(cell) < 60 else 0 for cell in column) for column in zip(*rows)]
    return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
