"""`import tensorflow` under the runner, and the choice of era."""

import os
import sys
from importlib import import_module, reload
from importlib.util import find_spec
from types import ModuleType

import pytest

import minitf
import minitf.v1
from minitf import runner
from minitf.datasets import input_data
from minitf.runner.era import detect_era


@pytest.fixture(autouse=True)
def uninstall():
    yield
    runner.uninstall()


def run(era, source):
    runner.install(era)
    names = {}
    exec(source, names)
    return names


@pytest.mark.parametrize("era, api, version", [(1, minitf.v1, "1.15.5"), (2, minitf, "2.22.1")])
def test_tensorflow_is_the_eras_api(era, api, version):
    tf = run(era, "import tensorflow as tf")["tf"]
    assert tf.Variable is api.Variable and tf.nn.dropout is api.nn.dropout
    assert tf.__version__ == tf.version.VERSION == tf.compat.v1.__version__ == version
    assert "matmul" in dir(tf) and find_spec("tensorflow").name == "tensorflow"
    assert reload(tf) is tf


def test_every_form_of_import_finds_the_same_thing():
    names = run(
        2,
        "import keras, tf_keras, tensorflow.keras.layers\n"
        "from tf_keras.layers import Dropout\n"
        "import tensorflow.compat.v1 as v1\n"
        "from tensorflow.keras import layers\n"
        "from keras.layers import *\n"
        "from tensorflow.python.keras import layers as private_layers\n"
        "from tensorflow.keras.datasets.mnist import load_data\n",
    )
    assert names["keras"] is names["tf_keras"] is names["tensorflow"].keras
    assert names["Dropout"] is minitf.keras.layers.Dropout
    assert names["layers"] is names["keras"].layers is import_module("keras.layers")
    assert names["Dense"] is names["private_layers"].Dense is minitf.keras.layers.Dense
    assert names["v1"].placeholder is minitf.compat.v1.placeholder
    assert names["load_data"] is minitf.datasets.mnist.load_data


def test_the_deep_imports_of_1x():
    names = run(
        1,
        "from tensorflow.examples.tutorials.mnist import input_data\n"
        "from tensorflow.python.framework import ops\n"
        "from tensorflow.contrib import rnn\n",
    )
    assert names["input_data"].read_data_sets is input_data.read_data_sets
    assert names["ops"].get_default_graph() is minitf.v1.get_default_graph()
    assert names["rnn"].BasicLSTMCell is minitf.v1.contrib.rnn.BasicLSTMCell


def test_a_program_may_assign_and_minitf_does_not_feel_it():
    before = dict(vars(minitf.nn))
    names = run(
        2,
        "import tensorflow as tf, tensorflow.nn\n"
        "tf.log = tf.math.log\n"
        "tf.nn.relu = 'mine'\n"
        "from tensorflow.nn import relu\n",
    )
    assert names["tf"].log is minitf.math.log and names["relu"] == "mine"
    assert vars(minitf.nn) == before and not hasattr(minitf, "log")
    assert minitf.__name__ == minitf.__spec__.name == "minitf"


@pytest.mark.parametrize(
    "source, error",
    [
        ("import tensorflow; tensorflow.placeholder", AttributeError),
        ("from tensorflow import placeholder", ImportError),
        ("import tensorflow.placeholder", ImportError),
    ],
)
def test_a_missing_name_keeps_the_apis_message(source, error):
    with pytest.raises(AttributeError) as direct:
        _ = minitf.placeholder
    with pytest.raises(error) as through_the_hook:
        run(2, source)
    assert str(through_the_hook.value) == str(direct.value)


def test_uninstall_leaves_nothing():
    finders = list(sys.meta_path)
    run(1, "import tensorflow.nn")
    assert run(2, "import tensorflow as tf")["tf"].__version__ == "2.22.1"
    runner.uninstall()
    assert sys.meta_path == finders and "tensorflow" not in sys.modules
    assert "children" not in os.environ["PYTHONPATH"]


def test_the_real_tensorflow_is_not_displaced(monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorflow", ModuleType("tensorflow"))
    with pytest.raises(RuntimeError, match="already imported"):
        runner.install()


TF = "import tensorflow as tf\n"
V1 = "import tensorflow.compat.v1 as tf\n"


@pytest.mark.parametrize(
    "era, source",
    [
        (2, "print('no TensorFlow at all')"),
        (2, TF + "print(tf.constant(1))"),
        (2, TF + "tf.keras.Sequential().fit(x, y)"),
        (2, TF + "# tf.Session() is gone\n'tf.placeholder too'"),
        (2, TF + "requests.Session()"),
        (2, TF + "tf.nn.dropout(x, 1 - keep_prob)"),
        (2, TF + "def unused(): tf.log(x)\nwith tf.GradientTape(): pass"),
        (2, TF + "tf.compat.v1.disable_eager_execution()\ntf.compat.v1.Session()"),
        (2, V1 + "tf.disable_v2_behavior()\ntf.Session()"),
        (2, TF + "tf = tf.compat.v1\ntf.disable_v2_behavior()\ntf.Session()"),
        (2, TF + "tf.random.set_seed(0)\ntf.compat.v1.Session()"),
        (2, TF + "tf.log = tf.math.log\ntf.log(2.0)"),
        (2, "from tensorflow.python.keras import layers"),
        (2, "def broken(:"),
        (2, TF + "eager = True\nif eager: tf.GradientTape()\nelse: tf.Session()"),
        (1, TF + "eager = False\nif eager: tf.GradientTape()\nelse: tf.Session()"),
        (1, TF + "old = False\nold = ask()\nif old: tf.Session()\nx.numpy()"),
        (2, TF + "api = 2\nif api == 1: tf.log(tf.placeholder())\nelse: tf.random.set_seed(0)"),
        (2, TF + "def a(): tf.Session()\ndef b(): a()\nif not 1: b()\ntf.GradientTape()"),
        (1, TF + "def main(_): tf.Session()\nx.numpy()\ntf.app.run()"),
        (1, TF + "tf.Session()"),
        (1, TF + "tf.app.flags.FLAGS.never_defined"),
        (1, "import tensorflow\ntensorflow.train.AdamOptimizer()"),
        (1, "def f():\n    import tensorflow as flow\n    flow.random_normal([1])"),
        (1, "from tensorflow import placeholder"),
        (1, "from tensorflow import *\nSession()"),
        (1, "from tensorflow.examples.tutorials.mnist import input_data"),
        (1, TF + "tf.contrib.seq2seq.dynamic_decode"),
        (1, TF + "tf.enable_eager_execution()\nwith tf.GradientTape(): x.numpy()"),
        (1, TF + "tf.reduce_sum(x, reduction_indices=1)"),
        (1, TF + "tf.nn.dropout(x, keep_prob)"),
        (1, TF + "tf.Session()\ntorch_tensor.numpy()"),
        (1, V1 + "tf.placeholder(tf.float32)"),
        (1, TF + "with self.test_session(): tf.square(2)"),
        (2, TF + "tf.SparseTensor([[0]], [1], [1])"),
    ],
)
def test_the_era_is_read_from_the_source(era, source, tmp_path):
    assert detect_era([source], tmp_path) == era


def test_local_imports_are_followed_unless_the_script_decides(tmp_path):
    (tmp_path / "models").mkdir()
    (tmp_path / "models/__init__.py").write_text("from . import net")
    (tmp_path / "models/net.py").write_text("import models\nfrom .layers import dense")
    (tmp_path / "models/layers.py").write_text(TF + "def dense(): tf.get_variable('w')")
    assert detect_era([TF + "import models\ntf.nn.dropout(x, 0.9)"], tmp_path) == 1
    assert detect_era([TF + "import models\ntf.random.set_seed(0)"], tmp_path) == 2
    assert detect_era([TF + "tf.nn.dropout(x, 0.9)"], tmp_path) == 2
