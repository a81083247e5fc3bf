"""`keras.datasets`."""

# ruff: noqa: F401
from ..datasets import boston_housing, cifar10, cifar100, fashion_mnist, imdb, mnist, reuters
