import os
import shutil
import signal
import sys

import hypothesis
import pytest

from minitf.datasets.tables import DATA_FOLDER
from minitf.v2.downloads import cached_path

os.environ["MINITF_OFFLINE"] = "1"  # no test may reach a real download address
os.environ["TF_CPP_MIN_LOG_LEVEL"] = "1"  # whether kernels must be compiled is no test's business
os.environ["MPLBACKEND"] = "Agg"

pytest_plugins = ["tests.ops.reach"]

# A shell starts background jobs deaf to Ctrl-C, and the tests that press it would never end.
signal.signal(signal.SIGINT, signal.default_int_handler)

# No deadline, since an example may compile a kernel; derandomised, so that every run is the same.
hypothesis.settings.register_profile("minitf", deadline=None, derandomize=True, database=None)
hypothesis.settings.load_profile("minitf")


@pytest.fixture(scope="session", autouse=True)
def keras_home(tmp_path_factory):
    """Not the user's own, but with a copy of their MNIST; failing that, of the sample."""
    home = tmp_path_factory.mktemp("keras")
    (home / "datasets").mkdir()
    whole, sample = cached_path("mnist.npz"), DATA_FOLDER / "mnist_sample.npz"
    shutil.copyfile(whole if whole.exists() else sample, home / "datasets/mnist.npz")
    os.environ["KERAS_HOME"] = str(home)


class _SkipWithoutH5py:
    """The last importer that Python asks."""

    @staticmethod
    def find_spec(name, path, target=None):
        if name == "h5py":
            pytest.skip("h5py has no wheel for this Python", allow_module_level=True)


if sys.version_info >= (3, 15):  # on any other, its absence is a failure
    sys.meta_path.append(_SkipWithoutH5py)
