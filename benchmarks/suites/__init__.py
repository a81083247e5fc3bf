"""The suites. Each module defines the same three names.

LIBRARIES                  who takes part
TOLERANCE                  the relative distance within which two results are the same
trials(library, settings)  that library's trials; libraries are imported no earlier than this
"""

from . import keras, ops, process, scaling, steps

SUITES = {"steps": steps, "ops": ops, "scaling": scaling, "process": process, "keras": keras}
