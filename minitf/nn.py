"""`tf.nn`."""

from .ops.activations import relu
from .ops.convolution import conv1d, conv1d_transpose, conv2d, conv2d_transpose
from .ops.math import sigmoid, tanh
from .ops.pooling import avg_pool, avg_pool1d, avg_pool2d, max_pool, max_pool1d, max_pool2d
from .ops.random import dropout
from .ops.softmax import (
    log_softmax,
    softmax,
    softmax_cross_entropy_with_logits,
    sparse_softmax_cross_entropy_with_logits,
)
