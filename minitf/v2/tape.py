from ..core.tape import GradientTape  # noqa: F401
