import os
import shutil
import signal
import sys
import traceback
from pathlib import Path

import hypothesis
import pytest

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
    """Not the user's own. For the examples in docstrings, the sample of MNIST is all of it."""
    home = tmp_path_factory.mktemp("keras")
    (home / "datasets").mkdir()
    sample = Path(__file__).parents[1] / "minitf/datasets/data/mnist_sample.npz"
    shutil.copyfile(sample, home / "datasets/mnist.npz")
    os.environ["KERAS_HOME"] = str(home)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    """h5py has no wheel for the newest Python. Anywhere else, its absence is a failure."""
    try:
        return (yield)
    except ImportError:
        if sys.version_info >= (3, 15) and "h5" in traceback.format_exc():
            pytest.importorskip("h5py")
        raise
