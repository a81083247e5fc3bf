"""Files that Keras wrote. The expected values are those of the Keras that each stands for."""

import json
import zipfile

import h5py
import numpy as np
import pytest

from minitf import keras
from minitf.keras import layers as L
from minitf.keras.models import load_model

SUMMING = [[[1]], [[1]], [0]]  # the weights with which a linear SimpleRNN adds up its steps


def keras2_file(path, config, weights):
    """`weights` has a list of arrays for each layer's name."""
    marks = {"keras_version": np.bytes_("2.2.4-tf"), "backend": np.bytes_("tensorflow")}
    with h5py.File(path, "w") as root:
        root.attrs.update(marks, model_config=np.bytes_(json.dumps(config)))
        layers = root.create_group("model_weights")
        layers.attrs.update(marks, layer_names=np.array(list(weights), "S"))
        for name, arrays in weights.items():
            group, keys = layers.create_group(name), [f"w{at}:0" for at in range(len(arrays))]
            group.attrs["weight_names"] = np.array(keys, "S")
            for key, array in zip(keys, arrays):
                group[key] = np.float32(array)
    return path


def stack_file(path, shape, stack, **extra):
    layers = [
        {"class_name": kind, "config": {"name": f"n{at}", **settings}}
        for at, (kind, settings, _) in enumerate(stack)
    ]
    layers[0]["config"].update({"batch_input_shape": shape} if shape else {})
    config = {"class_name": "Sequential", "config": {"name": "old", "layers": layers, **extra}}
    return keras2_file(path, config, {f"n{at}": layer[2] for at, layer in enumerate(stack)})


LINEAR = {"units": 1, "activation": "linear"}
UNUSED = {"kernel_initializer": {"class_name": "GlorotUniform", "config": {"seed": None}}}


@pytest.mark.parametrize(
    ("stack", "x", "want"),
    [
        (
            [
                (
                    "LSTM",
                    {"units": 1, "recurrent_activation": "hard_sigmoid"},
                    [[[1] * 4]] * 2 + [[0] * 4],
                )
            ],
            [[[2]]],
            [[0.630149]],
        ),
        ([("Activation", {"activation": "hard_sigmoid"}, [])], [[-2.5, 1, 2.5]], [[0, 0.7, 1]]),
        (
            [
                ("Masking", {"mask_value": 0.0}, []),
                ("SimpleRNN", LINEAR | {"return_sequences": True}, SUMMING),
                ("SimpleRNN", LINEAR, SUMMING),
            ],
            [[[1], [2], [0], [0]]],
            [[4]],
        ),
        (
            [
                (
                    "SeparableConv2D",
                    {"filters": 1, "kernel_size": 1} | UNUSED,
                    [[[[[2]]]], [[[[3]]]], [0]],
                )
            ],
            [[[[1]]]],
            [[[[6]]]],
        ),
    ],
)
def test_a_keras_2_model_predicts_as_it_did_even_when_saved_again(stack, x, want, tmp_path):
    x = np.float32(x)
    model = load_model(stack_file(tmp_path / "m.h5", [None, *x.shape[1:]], stack))
    model.save(tmp_path / "m.keras")
    for each in model, load_model(tmp_path / "m.keras"):
        np.testing.assert_allclose(each(x), want, 1e-5)


def test_a_keras_2_stack_that_was_built_by_its_first_batch(tmp_path):
    stack = [("Dense", {"units": 1}, [[[2], [3]], [1]])]
    path = stack_file(tmp_path / "m.h5", None, stack, build_input_shape=[None, 2])
    assert load_model(path)(np.ones((1, 2))).numpy().tolist() == [[6]]


def test_what_a_late_keras_2_compiled_with(tmp_path):
    path = stack_file(tmp_path / "m.h5", [None, 1], [("Dense", {"units": 1}, [[[2]], [1]])])
    settings = {"learning_rate": 0.5, "jit_compile": False, "is_legacy_optimizer": False}
    optimizer = {"class_name": "Custom>Adam", "config": settings}
    loss = {"class_name": "MeanSquaredError", "config": {"fn": "mean_squared_error"}}
    metric = {
        "class_name": "MeanMetricWrapper",
        "config": {"name": "m", "fn": "mean_absolute_error"},
    }
    with h5py.File(path, "a") as root:
        training = {"loss": loss, "metrics": [[metric]], "optimizer_config": optimizer}
        root.attrs["training_config"] = json.dumps(training)
    model = load_model(path)
    assert float(model.optimizer.learning_rate) == 0.5
    assert model.evaluate(np.ones((1, 1)), np.zeros((1, 1)), verbose=0) == [9, 3]


def test_a_keras_2_namesake_is_known_by_its_config(tmp_path):
    path = stack_file(tmp_path / "m.h5", [None, 2], [("LayerNormalization", {}, [[1, 1], [0, 0]])])
    with pytest.raises(ValueError, match="program's own"):
        load_model(path)


def graph_file(path, *entries):
    """Layers from "x", of (steps, 1), to the last of them."""
    entries = ("x", "InputLayer", {"batch_input_shape": [None, 3, 1]}, None), *entries
    layers = [
        {"name": name, "class_name": kind, "config": {"name": name, **config}}
        | {"inbound_nodes": [node] if node else []}
        for name, kind, config, node in entries
    ]
    ends = {"input_layers": [["x", 0, 0]], "output_layers": [[entries[-1][0], 0, 0]]}
    weights = {name: SUMMING for name, kind, *_ in entries if kind == "SimpleRNN"}
    return keras2_file(path, {"class_name": "Model", "config": {"layers": layers} | ends}, weights)


def test_keras_2_keeps_a_mask_that_one_input_of_a_merge_has(tmp_path):
    path = graph_file(
        tmp_path / "m.h5",
        ("m", "Masking", {"mask_value": 9.0}, [["x", 0, 0, {}]]),
        ("a", "Add", {"trainable": True}, [["x", 0, 0, {}], ["m", 0, 0, {}]]),
        ("r", "SimpleRNN", LINEAR, [["a", 0, 0, {}]]),
    )
    assert load_model(path)(np.float32([[[1], [2], [9]]])).numpy().item() == 6


def test_the_plain_ops_and_added_losses_of_keras_2(tmp_path):
    node = {"op": "Mean", "attr": {"keep_dims": {"b": True}, "T": {"type": "DT_FLOAT"}}}
    rest = {"slice_spec": [{"start": None, "stop": None, "step": None}, 0]}
    path = graph_file(
        tmp_path / "m.h5",
        ("a", "TensorFlowOpLayer", {"node_def": node, "constants": {"1": 1}}, [["x", 0, 0, {}]]),
        ("l", "AddLoss", {"unconditional": False}, [["a", 0, 0, {}]]),
        (
            "b",
            "TFOpLambda",
            {"function": "math.subtract"},
            ["_CONSTANT_VALUE", -1, 7.0, {"y": ["a", 0, 0]}],
        ),
        ("c", "SlicingOpLambda", {"function": "__operators__.getitem"}, ["b", 0, 0, rest]),
    )
    model = load_model(path)
    assert model(np.float32([[[1], [2], [6]]])).numpy().tolist() == [[4]]
    assert np.ravel(model.losses).tolist() == [3]


@pytest.mark.parametrize("function", ["io.write_file", "py_function", "math.__getattr__", "print"])
def test_a_keras_2_op_cannot_name_just_any_function(function, tmp_path):
    entry = "a", "TFOpLambda", {"function": function}, ["x", 0, 0, {}]
    with pytest.raises(ValueError, match="plain op"):
        load_model(graph_file(tmp_path / "m.h5", entry))


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_vocabulary_beside_the_config(ending, tmp_path):
    path, layer = tmp_path / "m.keras", L.TextVectorization(vocabulary=["other"])
    model = keras.Sequential([keras.Input((1,), dtype="string"), layer])
    model.save(path)
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    members["config.json"] = members["config.json"].replace(b'["", "[UNK]", "other"]', b"null")
    members["assets/layers/text_vectorization/vocabulary.txt"] = ending.join(
        ["", "[UNK]", "b", "é"]
    )
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    model.load_weights(path)
    for each in model, load_model(path):
        assert each(np.array([["é b z"]])).numpy().tolist() == [[3, 2, 1]]
