"""What `as_graph_def` gives: a graph's nodes as plain records, to read or print."""

from __future__ import annotations

import textwrap
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from .graph import Graph


class NodeDef(NamedTuple):
    """A node's name, its op's, and those of its inputs."""

    name: str
    op: str
    input: list[str]

    def __str__(self) -> str:
        fields = [("name", self.name), ("op", self.op), *(("input", x) for x in self.input)]
        return "".join(f'{key}: "{value}"\n' for key, value in fields)


class GraphDef:
    """A graph's nodes, in `node`. A constant that a node holds is listed before it."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.node: list[NodeDef] = []
        for node in graph.nodes:
            inputs = []
            for place, x in enumerate(node.operands if node.type != "Const" else ()):
                inputs.append(
                    f"{node.name}/{place}" if x.is_constant else x.name.removesuffix(":0")
                )
                self.node += [NodeDef(inputs[-1], "Const", [])] if x.is_constant else []
            controls = [f"^{other.name}" for other in node.control_inputs]
            self.node.append(NodeDef(node.name, node.type, inputs + controls))

    def __repr__(self) -> str:
        return "".join(f"node {{\n{textwrap.indent(str(node), '  ')}}}\n" for node in self.node)
