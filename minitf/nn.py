"""`tf.nn`: the parts of neural networks."""
# ruff: noqa: F401

from . import missing as _missing
from .ops.activations import (
    crelu,
    elu,
    gelu,
    leaky_relu,
    relu,
    relu6,
    selu,
    silu,
    softplus,
    softsign,
    swish,
)
from .ops.convolution import conv1d, conv1d_transpose, conv2d, conv2d_transpose
from .ops.filtering import (
    atrous_conv2d,
    atrous_conv2d_transpose,
    avg_pool3d,
    conv3d,
    convolution,
    depth_to_space,
    depthwise_conv2d,
    max_pool3d,
    pool,
    separable_conv2d,
    space_to_depth,
)
from .ops.math import sigmoid, tanh
from .ops.network import (
    batch_normalization,
    bias_add,
    compute_average_loss,
    embedding_lookup,
    l2_loss,
    l2_normalize,
    local_response_normalization,
    log_poisson_loss,
    sigmoid_cross_entropy_with_logits,
    weighted_cross_entropy_with_logits,
)
from .ops.network import local_response_normalization as lrn
from .ops.pooling import avg_pool, avg_pool1d, avg_pool2d, max_pool, max_pool1d, max_pool2d
from .ops.random import dropout
from .ops.sampling import nce_loss, sampled_softmax_loss
from .ops.softmax import (
    log_softmax,
    softmax,
    softmax_cross_entropy_with_logits,
    sparse_softmax_cross_entropy_with_logits,
)
from .ops.sorting import in_top_k, top_k
from .ops.statistics import moments, weighted_moments, zero_fraction

__getattr__ = _missing.refuser("nn")
