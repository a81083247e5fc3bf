"""Names that the docs list and that few programs call."""

import numpy as np
import pytest

import minitf as tf
import minitf.v1 as v1


def test_indexed_slices_have_a_shape_and_a_sign():
    slices = -tf.IndexedSlices([[1.0, 2.0]], [1], [2, 2])
    assert slices.shape == [2, 2] and "indices=" in repr(slices)
    assert np.array(slices).tolist() == [[0, 0], [-1, -2]]


def test_ragged_rows_can_be_iterated_over():
    rows = tf.ragged.constant([[1, 2], [3]])
    assert [row.numpy().tolist() for row in rows] == [[1, 2], [3]]
    assert rows.uniform_row_length is None and rows.get_shape() == [2, None]


def test_sparse_tensors_under_their_1x_names():
    with v1.Graph().as_default(), v1.Session() as session:
        one = v1.SparseTensor([[0, 1]], [3], [1, 2])
        both = v1.sparse_concat(0, [one, one])
        assert both.eval().indices.tolist() == [[0, 1], [1, 1]]
        assert session.run(v1.sparse_reduce_sum(both, 0)).tolist() == [0, 6]


def test_gradient_functions_of_contrib_eager():
    eager, w = v1.contrib.eager, tf.Variable(3.0)
    ((gradient, variable),) = eager.implicit_gradients(lambda: w * w)()
    assert float(gradient) == 6 and variable is w
    assert float(eager.gradients_function(lambda x: x * x)(tf.constant(2.0))[0]) == 4


def test_an_optimizer_takes_the_weights_of_another():
    w, first, second = tf.Variable(1.0), tf.optimizers.Adam(), tf.optimizers.Adam()
    first.apply_gradients([(tf.constant(2.0), w)])
    second.build([w])
    second.set_weights([x.numpy() for x in first.variables])
    assert [float(x) for x in second.variables] == [float(x) for x in first.variables]


def test_keras_ops_on_gradients_and_order():
    ops = tf.keras.ops
    halved = ops.custom_gradient(lambda x: (x * 1, lambda *args, upstream=None: args[0] / 2))
    x = tf.constant(1.0)
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = halved(x)
    assert float(tape.gradient(y, x)) == 0.5 and ops.is_tensor(y)
    assert int(ops.argpartition([3, 1, 2], 0)[0]) == 1


def test_the_gradient_of_eig_is_refused_by_name():
    x = tf.Variable([[2.0, 1.0], [0.0, 1.0]])
    with tf.GradientTape() as tape:
        size = tf.abs(tf.linalg.eig(x)[0])
    with pytest.raises(Exception, match="(?i)eig"):
        tape.gradient(size, x)


def test_a_dataset_spec_describes_its_dataset():
    spec = tf.data.DatasetSpec.from_value(tf.data.Dataset.range(3).batch(2))
    assert spec.element_spec == tf.TensorSpec([None], tf.int64)


def test_threads_between_ops_can_be_set():
    threading = tf.config.threading
    before = threading.get_inter_op_parallelism_threads()
    threading.set_inter_op_parallelism_threads(1)
    assert threading.get_inter_op_parallelism_threads() == 1
    threading.set_inter_op_parallelism_threads(before)


def test_an_explanation_prints_every_stage():
    text = str(tf.explain(lambda x: x * 2, tf.ones([3])))
    assert "Mul" in text and "plan:" in text
