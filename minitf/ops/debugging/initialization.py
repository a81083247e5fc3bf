"""Whether a variable has a value yet, which in a session it may not."""

import numpy as np

from ...base import dtypes
from ...compiler.ir import Op, Spec

IS_INITIALIZED = Op(
    "IsVariableInitialized",
    infer=lambda variable: Spec(dtypes.bool, ()),
    python=lambda variable: np.array(variable.array is not None),
    effect=True,
)
