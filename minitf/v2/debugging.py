"""`tf.debugging`: assertions, and finding where a NaN comes from."""
# ruff: noqa: F401

from ..ops.debugging.assertions import (
    Assert,
    assert_all_finite,
    assert_equal,
    assert_greater,
    assert_greater_equal,
    assert_less,
    assert_less_equal,
    assert_near,
    assert_negative,
    assert_non_negative,
    assert_non_positive,
    assert_none_equal,
    assert_positive,
    assert_rank,
    assert_rank_at_least,
    assert_type,
    check_numerics,
)
from . import missing as _missing
from .config import get_log_device_placement, set_log_device_placement
from .numerics import disable_check_numerics, enable_check_numerics

__getattr__ = _missing.refuser("debugging")
