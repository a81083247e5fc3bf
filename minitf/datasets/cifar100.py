"""Small colour photographs in a hundred classes: `keras.datasets.cifar100`."""

from .arrays import TrainAndTest
from .cifar import Cifar

_FILES = Cifar(
    remote_name="cifar-100-python.tar.gz",
    checksum="85cd44d02ba6437773c5bbd22e183051d648de2e7d6b014e1ef29b855ba677a7",
    folder="cifar-100-python",
    train_batches=["train"],
    test_batch="test",
)
_CLASSES = {"fine": 100, "coarse": 20}


def load_data(label_mode: str = "fine") -> TrainAndTest:
    """Images as in CIFAR-10, labelled with 100 fine classes or their 20 coarse groups."""
    if label_mode not in _CLASSES:
        raise ValueError(f"label_mode is 'fine' or 'coarse', not {label_mode!r}.")
    return _FILES.load(f"{label_mode}_labels".encode(), _CLASSES[label_mode])
