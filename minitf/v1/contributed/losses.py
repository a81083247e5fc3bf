"""`tf.contrib.losses`, which is slim's too: `tf.losses` with the predictions before the labels."""

from .. import weighted_losses as losses
from ..signatures import predictions_first
from ..weighted_losses import add_loss, get_losses, get_regularization_losses, get_total_loss

__all__ = [
    "absolute_difference",
    "add_loss",
    "get_losses",
    "get_regularization_losses",
    "get_total_loss",
    "log_loss",
    "mean_squared_error",
    "sigmoid_cross_entropy",
    "softmax_cross_entropy",
    "sparse_softmax_cross_entropy",
]

absolute_difference = predictions_first(losses.absolute_difference)
log_loss = predictions_first(losses.log_loss)
mean_squared_error = predictions_first(losses.mean_squared_error)
sigmoid_cross_entropy = predictions_first(losses.sigmoid_cross_entropy)
softmax_cross_entropy = predictions_first(losses.softmax_cross_entropy)
sparse_softmax_cross_entropy = predictions_first(losses.sparse_softmax_cross_entropy)
