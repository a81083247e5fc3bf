"""An op that stops a training step, before it has changed anything, if a label names no class."""

from ...base.errors import ShapeError
from ...compiler.errors import Complaint
from ...compiler.ir import Op
from ...core.apply import apply
from ...core.tensor import Tensor
from ...kernels import index
from ...kernels.runtime.calls import Buffer, Call
from ..logic import cast

BAD_LABEL = "`y` has the label {{}}, outside the valid range of [0, {0}) for {1}, of {0} classes"


def _lower(labels: Buffer, classes: int, output: str) -> list[Call]:
    message = BAD_LABEL.format(classes, output.replace("{", "{{").replace("}", "}}"))
    return index.check_range(labels, classes, Complaint(ShapeError, message))


CHECK_LABELS = Op("CheckLabels", lambda labels, **attrs: (), lower=_lower, effect=True)


def check_class_numbers(labels: Tensor, classes: int, output: str) -> None:
    """Raise unless every label is in [0, classes). `output` says what they are the labels of."""
    apply(CHECK_LABELS, cast(labels, "int64"), classes=classes, output=output)
