"""`tf.logging`: Python's logging, under the name that TensorFlow's logger has."""

import logging
from logging import DEBUG, ERROR, FATAL, INFO, WARN

__all__ = [
    "DEBUG",
    "ERROR",
    "FATAL",
    "INFO",
    "WARN",
    "debug",
    "error",
    "fatal",
    "get_verbosity",
    "info",
    "log",
    "set_verbosity",
    "warn",
    "warning",
]

_logger = logging.getLogger("tensorflow")
if not _logger.hasHandlers():
    _logger.addHandler(_handler := logging.StreamHandler())
    _handler.setFormatter(logging.Formatter(logging.BASIC_FORMAT))

debug, info, error, fatal = _logger.debug, _logger.info, _logger.error, _logger.critical
warn = warning = _logger.warning
log, set_verbosity, get_verbosity = _logger.log, _logger.setLevel, _logger.getEffectiveLevel
