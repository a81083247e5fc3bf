from ..base.nest import leaves_like, unique  # noqa: F401
