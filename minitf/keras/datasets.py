"""`keras.datasets`."""

from ..datasets import boston_housing, cifar10, cifar100, fashion_mnist, imdb, mnist
