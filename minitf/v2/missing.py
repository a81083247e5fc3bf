"""What to say when a program asks for a name that minitf lacks: one sentence, with what to use."""

from collections.abc import Callable
from importlib import import_module
from typing import Any, NoReturn

# What is left out, what to use in its place, and the names that belong to it in either era.
OUT_OF_SCOPE = {
    ("Estimators and feature columns", "tf.keras models on arrays or a tf.data.Dataset"): """
        estimator feature_column contrib.learn contrib.estimator contrib.tensor_forest
        contrib.factorization keras.estimator train.MonitoredTrainingSession train.Supervisor""",
    ("queue runners and readers", "tf.data"): """
        queue FIFOQueue PaddingFIFOQueue RandomShuffleQueue TextLineReader WholeFileReader
        FixedLengthRecordReader train.Coordinator train.QueueRunner train.add_queue_runner
        train.start_queue_runners train.string_input_producer train.slice_input_producer
        train.range_input_producer train.input_producer train.batch train.batch_join
        train.shuffle_batch train.shuffle_batch_join train.queue_runner""",
    ("the seq2seq library", "RNN cells with a decoding loop of your own"): """
        contrib.seq2seq contrib.legacy_seq2seq nn.seq2seq""",
    ("TFRecord files", "NumPy files with tf.data.Dataset.from_tensor_slices"): """
        TFRecordReader python_io FixedLenFeature VarLenFeature parse_example parse_single_example
        data.TFRecordDataset io.TFRecordWriter io.TFRecordOptions io.FixedLenFeature
        io.FixedLenSequenceFeature io.VarLenFeature io.parse_example io.parse_single_example
        train.Example train.SequenceExample train.Feature train.Features train.FeatureList
        train.BytesList train.FloatList train.Int64List""",
    ("SavedModel and serialised graphs", "a checkpoint, and the code that builds the model"): """
        saved_model lite GraphDef import_graph_def graph_util train.import_meta_graph
        train.export_meta_graph train.write_graph io.write_graph""",
    ("sparse tensors", "dense tensors, with tf.scatter_nd or tf.gather"): """
        sparse sets SparseTensor SparseTensorSpec sparse_tensor_dense_matmul
        nn.embedding_lookup_sparse sparse_reduce_sum sparse_add sparse_concat sparse_reorder
        edit_distance contrib.layers.bow_encoder""",
    ("ragged tensors", "padded tensors with tf.sequence_mask"): """
        ragged RaggedTensor RaggedTensorSpec strings.unicode_split strings.bytes_split""",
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
    """The sentence for a dotted name such as "train.Example", if it is left out on purpose."""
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
