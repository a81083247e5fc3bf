"""Small models that between them use every built-in layer, for minitf's Keras or the real one."""

import numpy as np


def images(keras):
    L = keras.layers
    return keras.Sequential(
        [
            keras.Input((6, 6, 2)),
            L.Rescaling(0.5, 0.1),
            L.ZeroPadding2D(((1, 0), (0, 1))),
            L.Conv2D(4, 3, padding="same", activation="relu", kernel_regularizer="l2", groups=2),
            L.BatchNormalization(),
            L.SpatialDropout2D(0.1),
            L.MaxPooling2D(),
            L.Conv2DTranspose(3, 3, 2, "same", kernel_constraint="max_norm"),
            L.PReLU(shared_axes=[1, 2]),
            L.DepthwiseConv2D(2, depth_multiplier=2),
            L.LeakyReLU(0.1),
            L.SeparableConv2D(3, 2, use_bias=False),
            L.UpSampling2D(),
            L.Cropping2D(1),
            L.AveragePooling2D(2),
            L.Flatten(),
            L.Dropout(0.2),
            L.Dense(3, kernel_initializer=keras.initializers.HeNormal(seed=1)),
            L.Softmax(),
        ]
    )


def sequences(keras):
    L = keras.layers
    return keras.Sequential(
        [
            keras.Input((6, 2)),
            L.Normalization(),
            L.GaussianNoise(0.1),
            L.ZeroPadding1D(1),
            L.Conv1D(3, 2, padding="causal", dilation_rate=2),
            L.ELU(0.5),
            L.SpatialDropout1D(0.1),
            L.MaxPooling1D(),
            L.Conv1DTranspose(2, 3, 2),
            L.AveragePooling1D(2),
            L.UpSampling1D(),
            L.Cropping1D(),
            L.Permute((2, 1)),
            L.Reshape((4, -1)),
            L.LayerNormalization(),
            L.Masking(),
            L.SimpleRNN(3),
            L.RepeatVector(2),
            L.TimeDistributed(L.Dense(4, "tanh")),
            L.GaussianDropout(0.1),
            L.AlphaDropout(0.1),
            L.GlobalMaxPooling1D(),
            L.ReLU(2.0, 0.1),
            L.ActivityRegularization(0.01),
            L.UnitNormalization(),
            L.Identity(),
            L.Activation("sigmoid"),
        ]
    )


def words(keras):
    L = keras.layers
    tokens = keras.Input((None,), dtype="int32", name="tokens")
    x = L.Embedding(5, 3, mask_zero=True)(tokens)
    x = L.Bidirectional(L.LSTM(2, return_sequences=True, dropout=0.1))(x)
    _, h, c = L.LSTM(3, return_state=True)(x)
    y = L.LSTM(3, return_sequences=True)(x, initial_state=[h, c])
    ends = [L.GRU(2)(y), L.GlobalAveragePooling1D()(y), L.RNN(L.GRUCell(2, reset_after=False))(y)]
    ends.append(L.RNN([L.SimpleRNNCell(2), L.LSTMCell(2)])(y))
    return keras.Model(tokens, L.Concatenate()(ends))


def branches(keras):
    """Shared and nested layers, plain ops, and several inputs and outputs."""
    L = keras.layers
    a, b, inner = keras.Input((3,)), keras.Input((2, 2, 3)), keras.Input((3,))
    nested = keras.Model(inner, L.Dense(3)(L.Dense(2, trainable=False)(inner)))
    shared, stack = L.Dense(3), keras.Sequential([L.Dense(3), L.BatchNormalization()])
    p = shared(stack(shared(a)))
    q = nested(L.GlobalAveragePooling2D()(b)) * 2.0 + L.GlobalMaxPooling2D()(b)
    merges = L.Add, L.Subtract, L.Multiply, L.Average, L.Maximum, L.Minimum
    merged = [L.Dense(3)(merge()([p, q])) for merge in merges]
    return keras.Model([a, b], [L.Dot(1, normalize=True)([p, L.add(merged)]), nested(p)])


def attentive(keras):
    L = keras.layers
    pictures = keras.Input((4, 4, 2))
    x = L.Resizing(3, 5)(pictures)
    for layer in (
        L.RandomFlip(),
        L.RandomRotation(0.1),
        L.RandomZoom(0.1),
        L.RandomTranslation(0, 0.2),
    ):
        x = layer(x, training=False)
    x = L.Reshape((6, 5))(x)
    y = L.DepthwiseConv1D(2)(L.SeparableConv1D(4, 2, 2)(x))
    x = L.MultiHeadAttention(2, 3, dropout=0.1, output_shape=4)(x, y)
    x = L.Attention(use_scale=True)([x, y])
    return keras.Model(pictures, L.AdditiveAttention()([x, x], use_causal_mask=True))


MODELS = images, sequences, words, branches, attentive


def data_for(model):
    generator = np.random.default_rng(0)
    shapes = [(4, *[size or 5 for size in x.shape[1:]]) for x in model.inputs]
    inputs = [
        generator.integers(0, 5, shape) if x.dtype == "int32" else generator.normal(size=shape)
        for x, shape in zip(model.inputs, shapes)
    ]
    targets = [generator.normal(size=(4, *y.shape[1:])) for y in model.outputs]
    return [part if len(part) > 1 else part[0] for part in (inputs, targets)]


def trained(make, keras):
    model = make(keras)
    model.compile("adam", ["mse"] * len(model.outputs))
    model.train_on_batch(*data_for(model))
    return model
