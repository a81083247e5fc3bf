"""What to say when a program asks for a name that minitf lacks: one sentence, with what to use."""

from collections.abc import Callable
from importlib import import_module
from typing import Any, NoReturn

# What is left out, what to use in its place, and the names that belong to it in either era.
OUT_OF_SCOPE = {
    ("Estimators and feature columns", "tf.keras models on arrays or a tf.data.Dataset"): """
        estimator feature_column contrib.learn contrib.estimator contrib.tensor_forest
        contrib.factorization contrib.layers.bow_encoder keras.layers.DenseFeatures
        keras.estimator train.MonitoredTrainingSession train.Supervisor""",
    ("the seq2seq library", "RNN cells with a decoding loop of your own"): """
        contrib.seq2seq contrib.legacy_seq2seq nn.seq2seq""",
    ("GraphDef files and TensorFlow Lite", "tf.saved_model, or Saver with import_meta_graph"): """
        lite GraphDef import_graph_def graph_util train.write_graph io.write_graph""",
    ("the profiler", "tf.explain, which times each step of a plan"): "profiler",
    ("NumPy's API on tensors", "keras.ops"): "experimental.numpy",
    ("distribution strategies", "the same code without one, which runs on every core"): """
        distribute tpu contrib.distribute contrib.tpu train.ClusterSpec train.Server
        train.replica_device_setter train.SyncReplicasOptimizer""",
}
_SENTENCES = {
    name: f"minitf leaves out {subject}, so there is no tf.{name}; use {substitute}."
    for (subject, substitute), names in OUT_OF_SCOPE.items()
    for name in names.split()
}


def out_of_scope(name: str) -> str | None:
    """The sentence for a dotted name such as "train.Server", if it is left out on purpose."""
    return _SENTENCES.get(name)


class _Explanation:
    """Why TensorFlow 2 lacks a name. It is worked out only if it is shown, since that loads the
    1.x names, and Python itself probes a package for names all the time."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __str__(self) -> str:
        older = import_module("minitf.v1.namespace").explain_missing(self.name)
        return out_of_scope(self.name) or older or f"minitf has no tf.{self.name}."

    def __repr__(self) -> str:
        return repr(str(self))


def refusal(message: Any, is_on_purpose: bool) -> AttributeError:
    """A name that is left out on purpose is no typo, so Python must not add "Did you mean"."""
    return AttributeError(message, name=None) if is_on_purpose else AttributeError(message)


def not_in_2x(name: str) -> AttributeError:
    return refusal(_Explanation(name), out_of_scope(name) is not None)


def refuser(namespace: str) -> Callable[[str], Any]:
    """A `__getattr__` for the module that is `tf.<namespace>`."""

    def refuse(name: str) -> NoReturn:
        raise not_in_2x(f"{namespace}.{name}")

    return refuse
