"""What the files in samples/tensorflow_* hold. To write them, run this in a real TensorFlow:

python tests/v2/tensorflow_files.py tests/v2/samples/tensorflow_VERSION
"""

import json
import os
import sys

import numpy as np

IDS = np.array([[1, 2, 0], [2, 2, 1]], "int32")
X = np.float32([[0, 0.75, 1], [0.25, -0.5, -1]])
OPTIMIZERS = {
    "SGD": {"momentum": 0.5},
    "RMSprop": {"momentum": 0.5, "centered": True},
    "Adam": {"amsgrad": True},
    **{name: {} for name in ["Adagrad", "Adadelta", "Adamax", "Nadam", "Ftrl"]},
}
PLAIN = {
    "scope/float": X,
    "double": np.float64(0.1),
    "half": np.float16([1.5, -2]),
    "long": np.array([[2**40, -1]], "int64"),
    "flags": np.array([True, False]),
    "text": np.array([b"", b"\0\xff", b"long" * 50], object),
    "empty": np.zeros((0, 2), "float32"),
}
RECORDS = [b"", b"first", bytes(range(256))]


def models(tf):
    """By name: a model with new weights, and an input. The last two build when first called."""
    keras, layers = tf.keras, tf.keras.layers

    class Affine(layers.Layer):
        def build(self, shape):
            self.w = self.add_weight(name="scale", shape=(3,), initializer="random_normal")
            self.b = self.add_weight(name="shift", shape=(3,), initializer="random_normal")

        def call(self, x):
            return x * self.w + self.b

    class Own(keras.Model):
        def __init__(self):
            super().__init__()
            self.first, self.second = Affine(), layers.Dense(3)
            self.top = keras.Sequential([layers.Flatten(), layers.Dense(1)])

        def call(self, x):
            return self.top(self.second(self.first(x)))

    ids = keras.Input((3,), dtype="int32")
    words = layers.TimeDistributed(layers.Dense(2))(layers.Embedding(3, 2)(ids))
    both = layers.Bidirectional(layers.LSTM(1, recurrent_activation="sigmoid"))(words)
    stacked = layers.RNN([layers.SimpleRNNCell(2), layers.SimpleRNNCell(1)])
    depthwise = [keras.Input((1, 1, 3)), layers.DepthwiseConv2D(1)]
    first = layers.Dense(2, input_shape=(3,))
    stack = [first, layers.Dropout(0.5), layers.BatchNormalization(), layers.Dense(2)]
    return {
        "sequential": (keras.Sequential(stack), X),
        "functional": (
            keras.Model(ids, layers.concatenate([layers.Dense(1)(both * 2), both])),
            IDS,
        ),
        "stacked": (keras.Sequential([keras.Input((3, 1)), stacked]), X[..., None]),
        "depthwise": (keras.Sequential(depthwise), X[:, None, None]),
        "own": (Own(), X),
        "unbuilt": (keras.Sequential([layers.Dense(3), layers.ReLU(), layers.Dense(3)]), X),
    }


def optimizers(tf):
    """A checkpoint of each optimizer and its variable, and a function that takes a step."""
    pairs = {
        name: (tf.Variable([1.0, -2.0]), getattr(tf.keras.optimizers, name)(0.1, **options))
        for name, options in OPTIMIZERS.items()
    }

    def step():
        for w, optimizer in pairs.values():
            optimizer.apply_gradients([(w * w, w)])
        return {name: w.numpy().tolist() for name, (w, _) in pairs.items()}

    parts = {name: tf.train.Checkpoint(w=w, optimizer=x) for name, (w, x) in pairs.items()}
    return tf.train.Checkpoint(**parts), step


def write(tf, folder):
    v1, answers = tf.compat.v1, {}
    v1.enable_eager_execution()
    os.makedirs(folder)
    os.chdir(folder)
    made = models(tf)
    for name, (model, x) in made.items():
        model(x)
        model.set_weights([np.random.uniform(0.1, 1, w.shape) for w in model.get_weights()])
        answers[name] = np.asarray(model(x, training=False)).tolist()
    tf.train.Checkpoint(**{name: pair[0] for name, pair in made.items()}).write("./models")
    if not tf.__version__.startswith("2.2"):  # Keras 3 writes weights only as HDF5
        made["sequential"][0].save_weights("./weights")
    state, step = optimizers(tf)
    step(), step()
    state.save("./optimizers")
    answers["step"] = step()
    with v1.Graph().as_default(), v1.Session() as session:
        variables = [v1.Variable(value, name=name) for name, value in PLAIN.items()]
        session.run(v1.global_variables_initializer())
        v1.train.Saver(variables).save(
            session, "./saver", write_meta_graph=False, write_state=False
        )
    for kind in ("", "GZIP", "ZLIB"):
        with tf.io.TFRecordWriter("records" + kind, kind) as writer:
            for record in RECORDS:
                writer.write(record)
    with open("answers.json", "w", encoding="utf-8") as file:
        json.dump(answers, file)


if __name__ == "__main__":
    import tensorflow

    write(tensorflow, sys.argv[1])
