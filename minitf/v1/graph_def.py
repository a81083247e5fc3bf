"""What `as_graph_def` gives: a graph's nodes to read or print. It cannot be serialised."""

import textwrap
from typing import Any, NamedTuple

from ..base.errors import UnimplementedError
from ..core.graph import Graph
from ..v2.missing import out_of_scope
from ..v2.summary.encoding import nodes_of


class NodeDef(NamedTuple):
    name: str
    op: str
    input: list[str]

    def __str__(self) -> str:
        fields = [("name", self.name), ("op", self.op), *(("input", x) for x in self.input)]
        return "".join(f'{key}: "{value}"\n' for key, value in fields)


class Listing:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph

    @property
    def node(self) -> list[NodeDef]:
        return [NodeDef(x["name"], x["op"], x["input"]) for x in nodes_of(self.graph, "")]

    def SerializeToString(self) -> Any:
        raise UnimplementedError(out_of_scope("GraphDef"))

    def __repr__(self) -> str:
        return "".join(f"node {{\n{textwrap.indent(str(node), '  ')}}}\n" for node in self.node)
