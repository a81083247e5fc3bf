"""A convolutional network reads 98.5% of the digits or more (Keras).

A filter slides over the image, so a stroke learned in one place is known everywhere. Pooling
halves the image, which lets the second layer's filters see whole shapes.
"""

import matplotlib.pyplot as plt
import numpy as np

from minitf import keras
from minitf.course import FULL_MNIST, check_bounds, mnist_or_sample

(x_train, y_train), (x_test, y_test) = mnist_or_sample()
x_train = np.divide(x_train[..., np.newaxis], 255, dtype=np.float32)
x_test = np.divide(x_test[..., np.newaxis], 255, dtype=np.float32)

keras.utils.set_random_seed(0)
model = keras.Sequential(
    [
        keras.Input((28, 28, 1)),
        keras.layers.Conv2D(16, 5, padding="same", activation="relu"),
        keras.layers.MaxPooling2D(2),
        keras.layers.Conv2D(32, 5, padding="same", activation="relu"),
        keras.layers.MaxPooling2D(2),
        keras.layers.Flatten(),
        keras.layers.Dropout(0.25),
        keras.layers.Dense(10, activation="softmax"),
    ]
)
model.summary()
model.compile(keras.optimizers.Adam(0.002), "sparse_categorical_crossentropy", metrics=["accuracy"])
model.fit(x_train, y_train, batch_size=64, epochs=4)

_, accuracy = model.evaluate(x_test, y_test, verbose=0)
if len(x_train) >= FULL_MNIST:
    check_bounds("test accuracy", accuracy, "softmax alone gets 0.92", low=0.985)
else:
    check_bounds("test accuracy", accuracy, "on a sample of MNIST", low=0.95)

filters = model.layers[0].get_weights()[0]  # Height, width, input channel, filter.
figure, panels = plt.subplots(2, 8, num="convolution_filters", figsize=(8, 2.6), layout="tight")
figure.suptitle("The filters of the first layer")
for number, panel in enumerate(panels.flat):
    panel.imshow(filters[:, :, 0, number], cmap="gray")
    panel.axis("off")
plt.show()
