"""The table that `Model.summary` prints."""

from collections.abc import Iterator
from typing import Any

from ...base import nest
from ..layer import Layer
from ..symbolic import call_of, source_name


def _shapes(shapes: Any) -> str:
    if shapes is None:
        return "?"
    return str(nest.map_structure(lambda x: getattr(x, "sizes", None), shapes))


def _rows(model: Any, expand_nested: bool, indent: str = "") -> Iterator[dict[str, str]]:
    network = model._symbolic_network()
    calls = [call for node in (network.nodes if network else ()) if (call := call_of(node))]
    for layer in model.layers:
        own = [call for call in calls if call.layer is layer] or layer._record.calls[:1]
        outputs = nest.map_structure(lambda x: x.shape, own[0].returned) if own else None
        count = sum(weight.spec.size for weight in layer.weights)
        yield {
            "Layer (type)": f"{indent}{layer.name} ({type(layer).__name__})",
            "Output Shape": _shapes(layer._record.output_shapes if outputs is None else outputs),
            "Param #": f"{count:,}" if layer.built else f"{count:,} (unbuilt)",
            "Connected to": ", ".join(source_name(x) for call in own for x in call.inputs),
            "Trainable": ("Y" if layer.trainable else "N") if count else "-",
        }
        if expand_nested and hasattr(layer, "layers"):
            yield from _rows(layer, expand_nested, indent + "  ")


def lines(model: Layer, expand_nested: bool, show_trainable: bool) -> Iterator[str]:
    columns = ["Layer (type)", "Output Shape", "Param #"]
    columns += ["Connected to"] * ("_connected_layers" in vars(model)) + [
        "Trainable"
    ] * show_trainable
    table = [columns, *[[row[name] for name in columns] for row in _rows(model, expand_nested)]]
    widths = [max(map(len, column)) for column in zip(*table)]
    header, *body = [
        "   ".join(
            cell.rjust(width) if name == "Param #" else cell.ljust(width)
            for name, cell, width in zip(columns, row, widths)
        ).rstrip()
        for row in table
    ]
    rule = "=" * (sum(widths) + 3 * (len(widths) - 1))
    yield from (f'Model: "{model.name}"', header, rule, *body, rule)
    total, trainable = (
        sum(weight.spec.size for weight in part)
        for part in (model.weights, model.trainable_weights)
    )
    yield f"Total params: {total:,}"
    yield f"Trainable params: {trainable:,}"
    yield f"Non-trainable params: {total - trainable:,}"
