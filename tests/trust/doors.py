from .modes import stressed  # noqa: F401
