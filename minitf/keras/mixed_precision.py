"""`keras.mixed_precision`. Its policies are accepted, and computed in float32.

Half precision saves memory and time on a GPU. These kernels would only convert it back.
"""

# ruff: noqa: F401
from ..v2.optimizers import LossScaleOptimizer
from .config import DTypePolicy, dtype_policy, set_dtype_policy

Policy, global_policy, set_global_policy = DTypePolicy, dtype_policy, set_dtype_policy
