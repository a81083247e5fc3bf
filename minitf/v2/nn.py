"""`tf.nn`: the parts of neural networks."""
# ruff: noqa: F401

import typing as _typing

from ..ops.arithmetic import sigmoid, tanh
from ..ops.array.sorting import in_top_k, top_k
from ..ops.math.statistics import moments, weighted_moments, zero_fraction
from ..ops.nn.activations import (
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
from ..ops.nn.convolution import conv1d, conv1d_transpose, conv2d, conv2d_transpose
from ..ops.nn.layer_parts import (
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
from ..ops.nn.layer_parts import local_response_normalization as lrn
from ..ops.nn.other_convolutions import (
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
from ..ops.nn.pooling import avg_pool, avg_pool1d, avg_pool2d, max_pool, max_pool1d, max_pool2d
from ..ops.nn.sampled_losses import nce_loss, sampled_softmax_loss
from ..ops.nn.softmax import (
    log_softmax,
    softmax,
    softmax_cross_entropy_with_logits,
    sparse_softmax_cross_entropy_with_logits,
)
from ..ops.random.seeded import dropout
from . import namespaces as _namespaces

if _typing.TYPE_CHECKING:
    from ..ops.sparse.arithmetic import embedding_lookup_sparse, safe_embedding_lookup_sparse

__getattr__, __dir__ = _namespaces.loader(globals(), "nn")
