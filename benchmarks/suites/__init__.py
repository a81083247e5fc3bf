"""The suites. Each module defines the same three names.

LIBRARIES                  who takes part
TOLERANCE                  the relative distance within which two results are the same
trials(library, settings)  that library's trials; libraries are imported no earlier than this
"""

from . import fit, keras, loops, ops, parts, predict, process, scaling, steps, tasks

SUITES = {
    suite.__name__.rpartition(".")[2]: suite
    for suite in (steps, fit, predict, keras, tasks, parts, loops, process, scaling, ops)
}
