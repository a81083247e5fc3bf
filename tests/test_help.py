"""Every public name has help, the most used have examples, and the examples are true."""

import ast
import doctest
import inspect
from operator import attrgetter
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import minitf as tf
import minitf.v1 as v1

ROOT = Path(__file__).parents[1]
MOST_USED = """
    reduce_mean Session Variable cast global_variables_initializer placeholder matmul
    keras.layers.Dense argmax equal data.Dataset.from_tensor_slices GradientTape nn.relu reduce_sum
    reshape train.AdamOptimizer random_normal constant square train.GradientDescentOptimizer
    keras.Model set_random_seed keras.optimizers.Adam keras.Sequential
    keras.datasets.mnist.load_data nn.softmax zeros random.set_seed add one_hot
    examples.tutorials.mnist.input_data.read_data_sets summary.FileWriter keras.layers.Conv2D
    keras.layers.Flatten sigmoid variable_scope summary.scalar keras.layers.Dropout expand_dims
    shape concat train.Saver keras.optimizers.SGD transpose get_variable random.normal log
    keras.layers.Embedding nn.sparse_softmax_cross_entropy_with_logits layers.dense
    nn.softmax_cross_entropy_with_logits abs keras.utils.to_categorical keras.layers.Activation
    keras.preprocessing.sequence.pad_sequences multiply name_scope squeeze random_uniform
    train.get_checkpoint_state summary.merge_all enable_eager_execution exp convert_to_tensor
    train.Checkpoint reduce_max nn.sigmoid keras.layers.BatchNormalization
    nn.softmax_cross_entropy_with_logits_v2 ones nn.sigmoid_cross_entropy_with_logits
    get_default_graph function nn.conv2d nn.dropout stack nn.embedding_lookup image.resize
    keras.losses.sparse_categorical_crossentropy cond range math.log reduce_min
    keras.layers.MaxPool2D nn.dynamic_rnn zeros_initializer sqrt random_normal_initializer
    nn.max_pool random.uniform summary.create_file_writer truncated_normal keras.layers.Layer
    subtract pow keras.Model.fit keras.Model.compile
""".split()  # noqa: SIM905


def is_ours(thing):
    return str(getattr(thing, "__module__", "")).startswith("minitf.")


def public_names(namespace, path, seen):
    """Each function, class, method and property that can be reached, once, with a path to it."""
    for name in dir(namespace):
        thing = None if name[0] == "_" else inspect.getattr_static(namespace, name, None)
        if name[0] != "_" and not isinstance(thing, property):
            thing = getattr(namespace, name)
        inner = thing.fget if isinstance(thing, property) else getattr(thing, "__func__", thing)
        if id(inner) in seen:
            continue
        seen[id(inner)] = inner
        if is_ours(inner) and (inspect.isfunction(inner) or inspect.isclass(inner)):
            yield f"{path}.{name}", thing
            if inspect.isclass(thing):
                yield from public_names(thing, f"{path}.{name}", seen)


TENSORFLOW = {
    words[0]: set(words[1:])
    for line in (ROOT / "docs" / "tensorflow-names.txt").read_text(encoding="utf-8").splitlines()
    if (words := line.split())
}


def reachable():
    """The names that minitf shares with TensorFlow, and the members of those that are classes."""
    seen = {}
    for era in (tf, v1):
        for namespace, names in TENSORFLOW.items():
            found = SimpleNamespace()
            for name in names:
                try:
                    thing = attrgetter(f"{namespace}.{name}")(SimpleNamespace(tf=era))
                except AttributeError:
                    continue
                setattr(found, name, thing)
            yield from public_names(found, namespace.replace("tf", era.__name__, 1), seen)


def test_every_public_name_has_help():
    def has_help(thing):
        return thing.__doc__ if inspect.isclass(thing) else inspect.getdoc(thing)

    assert [path for path, thing in reachable() if not has_help(thing)] == []


def test_signatures_show_real_parameters():
    def is_hidden(thing):
        if not (inspect.isfunction(thing) or inspect.isclass(thing)):
            return False
        try:
            return list(inspect.signature(thing).parameters) == ["args", "kwargs"]
        except ValueError:  # a class that takes what a built-in one does
            return False

    is_member = lambda path: path.split(".")[-2][0].isupper()  # noqa: E731
    assert [path for path, thing in reachable() if not is_member(path) and is_hidden(thing)] == []


def test_the_most_used_names_have_examples():
    def help_for(name):
        try:
            return attrgetter(name)(tf).__doc__ or ""
        except AttributeError:
            return attrgetter(name)(v1).__doc__ or ""

    assert [name for name in MOST_USED if ">>>" not in help_for(name)] == []


def files_with_examples():
    sources = sorted(Path(tf.__file__).parent.rglob("*.py"))
    return [path for path in sources if ">>> " in path.read_text(encoding="utf-8")]


@pytest.mark.parametrize("path", files_with_examples(), ids=lambda x: f"{x.parent.name}/{x.name}")
def test_the_examples_give_what_they_show(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runner = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS)
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Constant) and ">>> " in str(node.value):
            v1.reset_default_graph()
            names = {"tf": tf, "v1": v1, "np": np}
            text = inspect.cleandoc(node.value)
            runner.run(doctest.DocTestParser().get_doctest(text, names, "", str(path), node.lineno))
    v1.reset_default_graph()
    assert runner.tries and not runner.failures
