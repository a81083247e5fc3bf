"""Where each 1.x name comes from."""

# For each namespace, the modules that are asked in turn. One that starts with a dot is in v1/.
SOURCES = {
    "": ".graph .session .building .variables .shapes minitf",
    "train": ".optimizers .saver minitf.train",
    "summary": ".summary",
    "data": ".data minitf.data",
}

# Names that 2.x keeps elsewhere. "tf." leads back through the door; a colon hands a thing over bare.
MOVED = {
    "log": "minitf.ops.math.log",
    "initialize_all_variables": "tf.global_variables_initializer",
    "keras": "minitf:keras",
    "examples.tutorials.mnist.input_data": "minitf.datasets.input_data:",
}

ONLY_IN_V2 = {"optimizers", "random.set_seed"}

# An old keyword, and what 2.x may call it.
OLD_KEYWORDS = {
    "reduction_indices": "axis",
    "keep_dims": "keepdims",
    "dim": "axis",
    "dimension": "axis",
    "squeeze_dims": "axis",
    "filter": "filters",
    "value": "input",
}


def refusal(path: str) -> str:
    return f"minitf.v1 has no tf.{path}"
