"""Waiting and threads. What queues give is held against TensorFlow in conformance/v1_queues."""

import threading
import time

import pytest

import minitf
import minitf.v1 as tf
from minitf.v1.queues import state

from .test_api import fresh_graph, run_alone  # noqa: F401


@pytest.fixture(autouse=True)
def short_patience(monkeypatch):
    monkeypatch.setattr(state, "GRACE", 0.2)


def started(target):
    thread = threading.Thread(target=target, daemon=True)
    thread.start()
    return thread


def test_a_dequeue_says_that_the_runners_were_not_started():
    batch, done = tf.train.batch([tf.constant(1)], 2), threading.Event()
    started(lambda: done.wait(60))  # as a progress bar's thread would be
    with tf.Session() as session:
        with pytest.raises(tf.errors.DeadlineExceededError, match="start_queue_runners"):
            session.run(batch)
        done.set()
        tf.train.start_queue_runners()
        assert session.run(batch).tolist() == [1, 1]


def test_a_failed_enqueue_or_dequeue_leaves_the_queue_as_it_was():
    queue, session = tf.FIFOQueue(2, tf.int32, ()), tf.Session()
    session.run(queue.enqueue_many([[1, 2]]))
    with pytest.raises(tf.errors.DeadlineExceededError, match="is full"):
        session.run(queue.enqueue(3))
    with pytest.raises(tf.errors.DeadlineExceededError, match="too few"):
        session.run(queue.dequeue_many(3))
    assert session.run(queue.dequeue_many(2)).tolist() == [1, 2] and not session.run(queue.size())


def test_a_thread_from_before_the_queue_does_not_keep_a_dequeue_waiting():
    done = threading.Event()
    started(done.wait)  # as a notebook's own threads are
    try:
        with pytest.raises(tf.errors.DeadlineExceededError, match="no thread can"):
            tf.Session().run(tf.FIFOQueue(1, tf.int32).dequeue())
    finally:
        done.set()


def test_a_programs_own_thread_feeds_a_pipeline_however_slowly():
    x, queue = tf.placeholder(tf.int32, []), tf.FIFOQueue(2, tf.int32, ())
    enqueue, close, batch = queue.enqueue(x), queue.close(), tf.train.batch([queue.dequeue()], 25)
    session = tf.Session()

    def feed():
        time.sleep(2 * state.GRACE)
        for number in range(100):
            session.run(enqueue, {x: number})
        session.run(close)

    thread, found = started(feed), []
    tf.train.start_queue_runners(session)
    with pytest.raises(tf.errors.OutOfRangeError):
        while True:
            found += session.run(batch).tolist()
    tf.train.Coordinator().join([thread])
    assert found == list(range(100))


def test_threads_that_share_a_pipeline_get_each_element_once():
    number = tf.train.range_input_producer(300, num_epochs=1).dequeue()
    batch, found = tf.train.shuffle_batch([number], 3, 20, 5), []
    session, coordinator = tf.Session(), tf.train.Coordinator()
    session.run(tf.local_variables_initializer())
    tf.train.start_queue_runners(session)

    def consume():
        with coordinator.stop_on_exception():
            while True:
                found.extend(session.run(batch))

    coordinator.join([started(consume) for _ in range(3)])
    assert sorted(found) == list(range(300))


def test_closing_the_session_cancels_a_waiting_enqueue():
    queue, coordinator = tf.FIFOQueue(1, tf.int32), tf.train.Coordinator()
    enqueue, size, session = queue.enqueue_many([[1, 2]]), queue.size(), tf.Session()

    def feed():
        with coordinator.stop_on_exception():
            session.run(enqueue)

    thread = started(feed)
    while not session.run(size):
        time.sleep(0.01)
    session.close()
    with pytest.raises(tf.errors.CancelledError):
        coordinator.join([thread])


def test_a_run_gives_up_at_its_timeout_though_a_thread_is_alive():
    dequeue, done = tf.FIFOQueue(1, tf.int32).dequeue(), threading.Event()
    started(done.wait)
    try:
        with pytest.raises(tf.errors.DeadlineExceededError, match="Timed out"):
            tf.Session().run(dequeue, options=tf.RunOptions(timeout_in_ms=10))
    finally:
        done.set()


def test_the_process_ends_though_nothing_was_stopped():
    assert run_alone(
        "import threading, minitf.v1 as tf\n"
        "import minitf.v1.queues.state as state; state.GRACE = 0.1\n"
        "batch, queue = tf.train.batch([tf.constant(1)], 2), tf.FIFOQueue(1, tf.int32)\n"
        "session, enqueue = tf.Session(), queue.enqueue_many([[1, 2]])\n"
        "tf.train.start_queue_runners(session, daemon=False)\n"
        "threading.Thread(target=session.run, args=[enqueue]).start()\n"
        "print(*session.run(batch))"
    ) == ["1", "1"]


def test_a_runners_error_reaches_the_dequeue(tmp_path):
    names = tf.train.string_input_producer([str(tmp_path / "absent.csv")])
    batch, session = tf.train.batch([tf.TextLineReader().read(names).value], 2), tf.Session()
    tf.train.start_queue_runners(session)
    with pytest.raises(tf.errors.NotFoundError, match=r"absent\.csv"):
        session.run(batch)


def test_files_with_no_records_are_named(tmp_path):
    (tmp_path / "empty.csv").write_bytes(b"header\n")
    names = tf.train.string_input_producer([str(tmp_path / "empty.csv")])
    line, session = tf.TextLineReader(1).read(names).value, tf.Session()
    tf.train.start_queue_runners(session)
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"no record to read in .*empty\.csv"):
        session.run(line)


def test_each_session_has_its_own_elements_and_stops_its_own_runners():
    queue, coordinator = tf.train.range_input_producer(5, shuffle=False), tf.train.Coordinator()
    first, second, number = tf.Session(), tf.Session(), queue.dequeue()
    threads = tf.train.start_queue_runners(first, coordinator)
    tf.train.start_queue_runners(second)
    assert [first.run(number), first.run(number), second.run(number)] == [0, 1, 0]
    coordinator.request_stop()
    coordinator.join(threads)
    assert first.run(queue.is_closed()) and second.run(queue.size()) == 32


def test_a_queue_works_eagerly():
    queue = minitf.queue.FIFOQueue(3, tf.float32, ())
    queue.enqueue_many([[1.0, 2.0]])
    assert [queue.dequeue().numpy(), queue.size().numpy()] == [1, 1]
