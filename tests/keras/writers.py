"""Models that use every layer, for each Keras to save and for minitf to load.

    python tests/keras/writers.py FOLDER [MODULE]    in a Python with TensorFlow 1.15, 2.3 or later
    python -m tests.keras.writers FOLDER             with minitf: compare its predictions

It keeps to the syntax of Python 3.7, and leaves out the layers that a Keras does not have.
"""

import importlib
import sys
from pathlib import Path

import numpy as np

STEPS, IMAGE, VOLUME = (6, 4), (6, 6, 4), (4, 4, 4, 2)
# For each shape of input, expressions in `x`. `m` is x with padding, and L is keras.layers.
USES = {
    STEPS: """
        L.Dense(3, 'hard_sigmoid')(x); L.Dense(3, 'selu', use_bias=False)(x); L.Dense(3, 'gelu')(x)
        L.Dense(3, L.LeakyReLU(0.1))(x); L.Dense(3, 'swish')(x); L.Dense(3, 'softmax')(x)
        L.Activation('hard_sigmoid')(x); L.Activation('elu')(x); L.Activation('softsign')(x)
        L.ReLU(1.5, 0.1, 0.2)(x); L.LeakyReLU()(x); L.PReLU(shared_axes=[1])(x); L.ELU(0.5)(x)
        L.Softmax(1)(x); L.Identity()(x); L.ActivityRegularization(0.1)(x); L.Dropout(0.5)(x)
        L.SpatialDropout1D(0.5)(x); L.AlphaDropout(0.5)(x); L.GaussianNoise(0.5)(x)
        L.GaussianDropout(0.5)(x); L.Flatten()(x); L.Reshape((-1, 3))(x); L.Permute((2, 1))(x)
        L.RepeatVector(2)(L.Flatten()(x)); L.UpSampling1D()(x); L.ZeroPadding1D((1, 2))(x)
        L.Cropping1D((1, 2))(x); L.Conv1D(2, 3, padding='causal', dilation_rate=2)(x)
        L.Conv1D(2, 2, 2, 'same')(x); L.Conv1DTranspose(2, 3, 2)(x); L.SeparableConv1D(2, 3)(x)
        L.DepthwiseConv1D(2)(x); L.MaxPooling1D()(x); L.AveragePooling1D(4, padding='same')(x)
        L.GlobalMaxPooling1D()(m); L.GlobalAveragePooling1D()(m); L.BatchNormalization()(x)
        L.BatchNormalization(1, scale=False)(x); L.LayerNormalization()(x)
        L.LayerNormalization([1, 2])(x); L.UnitNormalization()(x); L.RMSNormalization()(x)
        L.Normalization()(x); L.Normalization(mean=1.0, variance=4.0)(x); L.Rescaling(2.0)(x)
        L.EinsumDense('abc,cde->abde', (None, 2, 3), 'relu', 'de')(x)
        L.SimpleRNN(3)(m); L.LSTM(3)(m); L.GRU(3)(m); L.GRU(3, reset_after=False)(x)
        L.LSTM(3, go_backwards=True, return_sequences=True)(m); L.LSTM(3, dropout=0.1)(x)
        L.GRU(2)(L.LSTM(3, return_sequences=True)(x)); L.RNN(L.LSTMCell(2))(x)
        L.RNN([L.GRUCell(2), L.SimpleRNNCell(2)])(x); L.Bidirectional(L.LSTM(2))(m)
        L.Bidirectional(L.GRU(2, return_sequences=True), 'sum')(m)
        L.LSTM(2)(x, initial_state=L.LSTM(2, return_state=True)(x)[1:])
        L.TimeDistributed(L.Dense(2, 'hard_sigmoid'))(x)
        L.Attention(True)([m, L.Dense(4)(m)]); L.Attention(causal=True)([x, L.Dense(4)(x)])
        L.AdditiveAttention()([x, L.Dense(4)(x)]); L.MultiHeadAttention(2, 3)(m, L.Dense(5)(m))
        L.Add()([x, m]); L.Subtract()([x, m]); L.Multiply()([x, m]); L.Average()([x, m])
        L.Maximum()([x, m]); L.Minimum()([x, m]); L.Concatenate(1)([x, m]); L.Dot(2, True)([x, m])
        L.GRU(2)(L.Add()([x, m])); L.GRU(2)(L.Concatenate()([x, m]))
        keras.Sequential([L.Dense(2), L.BatchNormalization(), L.Dense(2, trainable=False)])(x)
        x * 2.0 + L.Dense(4)(x); 1.0 - x; x[:, 1:, 0]; x[..., ::2]; x[:, None, -1]
        tf.tanh(x); tf.reduce_mean(x, 1); tf.concat([x, m], -1); tf.reshape(x, [-1, 3, 8])
        tf.transpose(x, [0, 2, 1]); tf.matmul(x, m, transpose_b=True); tf.expand_dims(x, 1)
        tf.nn.softmax(x); tf.stack([x, m], 1); tf.cast(x > 0, 'float32'); tf.split(x, 2, 2)[1]
        keras.ops.mean(x, 1); keras.ops.concatenate([x, m], -1); keras.ops.relu(x)
    """,
    IMAGE: """
        L.Conv2D(2, 3, 2, 'same', activation='relu')(x); L.Conv2D(2, 2, dilation_rate=2)(x)
        L.Conv2DTranspose(2, 3, 2, 'same')(x); L.Conv2DTranspose(2, 3, 2, output_padding=1)(x)
        L.DepthwiseConv2D(2, depth_multiplier=2)(x); L.SeparableConv2D(2, 3, padding='same')(x)
        L.MaxPooling2D(3, 2, 'same')(x); L.AveragePooling2D(4, padding='same')(x)
        L.GlobalMaxPooling2D()(x); L.GlobalAveragePooling2D()(x); L.SpatialDropout2D(0.5)(x)
        L.UpSampling2D((1, 2))(x); L.UpSampling2D(interpolation='bilinear')(x)
        L.ZeroPadding2D(((0, 1), (2, 0)))(x); L.Cropping2D((1, 2))(x); L.BatchNormalization()(x)
        L.Flatten(data_format='channels_first')(x); L.GroupNormalization(2)(x)
        L.Resizing(3, 5)(x); L.Resizing(3, 5, crop_to_aspect_ratio=True)(x); L.CenterCrop(3, 4)(x)
        L.RandomFlip()(x); L.RandomRotation(0.1)(x); L.RandomZoom(0.1)(x)
        L.RandomTranslation(0.1, 0.1)(x); L.RandomContrast(0.1)(x); L.RandomBrightness(0.1)(x)
        L.RandomCrop(6, 6)(x); L.TimeDistributed(L.LSTM(2))(x)
    """,
    VOLUME: """
        L.Conv3D(2, 2)(x); L.MaxPooling3D()(x); L.AveragePooling3D()(x); L.UpSampling3D()(x)
        L.GlobalMaxPooling3D()(x); L.GlobalAveragePooling3D()(x); L.ZeroPadding3D()(x)
        L.Cropping3D()(x); L.SpatialDropout3D(0.5)(x)
    """,
    (5,): """
        L.Embedding(4, 3)(x); L.LSTM(2)(L.Embedding(4, 3, mask_zero=True, input_length=5)(x))
        L.GRU(2)(L.Embedding(4, 3, mask_zero=True)(x)); L.CategoryEncoding(4, 'count')(x)
        L.Discretization([0.5, 2.0])(x); L.IntegerLookup(vocabulary=[3, 1])(x); L.Hashing(3)(x)
    """,
}


def uses():
    for shape, text in USES.items():
        for line in text.strip().splitlines():
            for use in line.split(";"):
                yield shape, use.strip()


def sample(shape):
    generator = np.random.RandomState(0)
    x = generator.randint(0, 4, (3, 5)) if shape == (5,) else generator.normal(size=(3, *shape))
    x[0, -2:] = 0
    return x.astype("float32")


def model_of(tf, keras, shape, use):
    class Layers:
        def __getattr__(self, name):
            home = getattr(getattr(keras.layers, "experimental", None), "preprocessing", None)
            return getattr(keras.layers, name, None) or getattr(home, name)

    x = keras.Input(shape)
    names = {"tf": tf, "keras": keras, "L": Layers(), "x": x, "m": keras.layers.Masking()(x)}
    model, generator = keras.Model(x, eval(use, names)), np.random.RandomState(1)
    starts = [generator.uniform(-1, 1, w.shape) for w in model.get_weights()]
    model.set_weights(
        [abs(v) if "variance" in w.name else v for w, v in zip(model.weights, starts)]
    )
    getattr(model.layers[-1], "finalize_state", str)()
    return model


def write(folder, tf, keras):
    is_keras_3 = hasattr(keras, "ops")
    for number, (shape, use) in enumerate(uses()):
        keras.backend.clear_session()
        try:
            model = model_of(tf, keras, shape, use)
            np.save(str(folder / f"{number}.npy"), model.predict(sample(shape), verbose=0))
            for suffix in ("keras", "h5") if is_keras_3 else ("h5",):
                model.save(str(folder / f"{number}.{suffix}"))
        except Exception as error:
            for path in folder.glob(f"{number}.*"):
                path.unlink()
            print("left out:", use, type(error).__name__)


def compare(folder, keras):
    agreeing = 0
    for number, (shape, use) in enumerate(uses()):
        for path in sorted(folder.glob(f"{number}.[kh]*")):
            try:
                got = keras.models.load_model(path)(sample(shape), training=False)
                np.testing.assert_allclose(got, np.load(path.with_suffix(".npy")), 1e-4, 1e-5)
                agreeing += 1
            except Exception as error:
                print(path.name, use, " ".join(str(error).split())[:200])
    print(agreeing, "files agree")


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    if __package__:
        compare(folder, importlib.import_module("minitf.keras"))
    else:
        folder.mkdir(exist_ok=True)
        tensorflow = importlib.import_module("tensorflow")
        write(
            folder, tensorflow, (*map(importlib.import_module, sys.argv[2:]), tensorflow.keras)[0]
        )
