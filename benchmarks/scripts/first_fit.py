"""A small convolutional network's first epoch, where compiling is most of the time."""

import numpy as np
import tensorflow as tf

layers = tf.keras.layers
tf.keras.utils.set_random_seed(0)
x, y = np.random.random((256, 28, 28, 1)).astype(np.float32), np.arange(256) % 10
hidden = [
    layer
    for n in (32, 64)
    for layer in (layers.Conv2D(n, 3, activation="relu"), layers.MaxPooling2D())
]
model = tf.keras.Sequential([*hidden, layers.Flatten(), layers.Dense(10, activation="softmax")])
model.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])
print("loss", model.fit(x, y, verbose=0).history["loss"][0])
