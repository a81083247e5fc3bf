"""A graph as a listing and as a picture."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from ..compiler.ir import Node, Spec, Subgraph, Value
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

        def name(x: Any) -> str:
            if not isinstance(x, Value):
                return repr(x)
            return names.get(id(x)) or _literal(x) or f"<{x.spec}>"

        rows = [
            (f"{'variable' if x.is_variable else 'input'} {n}", repr(x.spec), "")
            for x, n in self._inputs
        ]
        for number, node in enumerate(self.subgraph.nodes, 1):
            results = [
                f"t{number}" + f".{i}" * (len(node.outputs) > 1) for i in range(len(node.outputs))
            ]
            settings = [f"{key}={name(x)}" for key, x in node.attrs.items() if x is not False]
            call = f"{node.op.name}({', '.join([*map(name, node.inputs), *settings])})"
            note = (
                f"gradient of {node.source.gradient_of}"
                if node.source and is_backward(node)
                else ""
            )
            specs = ", ".join(repr(x.spec) for x in node.outputs)
            rows.append((f"{', '.join(results)} = {call}" if results else call, specs, note))
            names.update(zip(map(id, node.outputs), results))
        if self.subgraph.outputs:
            rows.append((f"return {', '.join(map(name, self.subgraph.outputs))}", "", ""))
        return "\n".join([f"{self.title}:", *columns(rows)])

    def figure(self) -> Any:
        boxes = [Box(name, "variable" if x.is_variable else "input") for x, name in self._inputs]
        made_by = {id(x): box for (x, _), box in zip(self._inputs, boxes)}
        for node in self.subgraph.nodes:
            written = [made_by[id(x)].label for x in node.inputs[: min(node.op.writes, 1)]]
            literals = list(filter(None, map(_literal, node.operands)))
            kind = "update" if node.op.writes else "backward" if is_backward(node) else "forward"
            box = Box(" ".join([node.op.name, *(written or literals)]), kind)
            # An update names its variable: an arrow from there would cross the whole picture.
            for x in node.operands[node.op.writes :]:
                if x.is_constant and not _literal(x):
                    boxes.append(made_by.setdefault(id(x), Box("constant", "input")))
                if id(x) in made_by:
                    box.needs.append((made_by[id(x)], short(x.spec)))
            boxes.append(box)
            made_by.update((id(x), box) for x in node.outputs)
        return draw(self.title, connected(boxes))


def connected(boxes: list[Box]) -> list[Box]:
    """Each box once, without the inputs that no arrow leaves."""
    needed = {source for box in boxes for source, _ in box.needs}
    return [b for b in dict.fromkeys(boxes) if b in needed or b.kind not in ("input", "variable")]


def columns(rows: Sequence[Sequence[str]]) -> list[str]:
    """Rows as indented lines whose columns line up, unless a cell is very long."""
    widths = [max(len(cell) if len(cell) < 60 else 0 for cell in column) for column in zip(*rows)]
    return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
