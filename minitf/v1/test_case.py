"""`tf.test.TestCase`: unittest's, with comparisons of tensors and sessions for 1.x."""

import contextlib
import functools
import tempfile
import unittest
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..base import nest
from ..core.convert import is_tensor
from .graph import reset_default_graph
from .session import Session, get_default_session

main = unittest.main


class TestCase(unittest.TestCase):
    """A unittest case that can compare tensors. Each test gets a new default graph."""

    _session: Session | None = None

    def setUp(self) -> None:
        """Start a new default graph."""
        reset_default_graph()

    def get_temp_dir(self) -> str:
        """A folder that lasts until the end of this test."""
        if "_folder" not in vars(self):
            self._folder = self.enterContext(tempfile.TemporaryDirectory())
        return self._folder

    def session(self, graph: Any = None, config: Any = None, use_gpu: bool = False) -> Session:
        """A new session, on the default graph unless another is given."""
        return Session(graph=graph)

    @contextlib.contextmanager
    def cached_session(
        self, graph: Any = None, config: Any = None, use_gpu: bool = False
    ) -> Iterator[Session]:
        """One session for the whole test, so that variables keep their values."""
        if self._session is None or graph not in (None, self._session.graph):
            self._session = Session(graph=graph)
        with self._session.graph.as_default(), self._session.as_default():
            yield self._session

    def test_session(self, graph: Any = None, config: Any = None, use_gpu: bool = False) -> Any:
        """The older name of `cached_session`."""
        if self._testMethodName == "test_session":  # unittest takes it for a test, by its name
            self.skipTest("Not a test.")
        return self.cached_session(graph)

    def evaluate(self, tensors: Any) -> Any:
        """The values of eager or graph tensors, as arrays in the same structure."""
        leaves = nest.flatten(tensors)
        if graph := next(filter(None, (getattr(x, "graph", None) for x in leaves)), None):
            if (session := get_default_session()) is not None:
                return session.run(tensors)
            with self.cached_session(graph) as cached:
                return cached.run(tensors)
        return nest.map_structure(lambda x: x.numpy() if is_tensor(x) else x, tensors)

    def _compare(self, check: Callable[..., None], a: Any, b: Any, msg: str | None) -> None:
        a, b = np.asarray(self.evaluate(a)), np.asarray(self.evaluate(b))
        self.assertEqual(a.shape, b.shape, msg)
        check(a, b, err_msg=msg or "")

    def assertAllEqual(self, a: Any, b: Any, msg: str | None = None) -> None:
        """Fail unless the shapes and all the values are equal."""
        self._compare(np.testing.assert_array_equal, a, b, msg)

    def assertAllClose(
        self, a: Any, b: Any, rtol: float = 1e-6, atol: float = 1e-6, msg: str | None = None
    ) -> None:
        """Fail unless the shapes are equal and |a - b| <= atol + rtol * |b| everywhere."""
        self._compare(
            functools.partial(np.testing.assert_allclose, rtol=rtol, atol=atol), a, b, msg
        )

    def assertNear(self, f1: float, f2: float, err: float, msg: str | None = None) -> None:
        """Fail unless two numbers are within `err` of each other."""
        self.assertAllClose(f1, f2, 0, err, msg)

    def assertShapeEqual(self, np_array: Any, tf_tensor: Any, msg: str | None = None) -> None:
        """Fail unless the tensor's static shape is the array's."""
        self.assertEqual(list(np_array.shape), tf_tensor.shape.as_list(), msg)
