"""Threads, signals and forks."""

import multiprocessing
import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tensorill
from support import COUNT, FOREVER, onnx_model
from tensorill import Session, graphprop

PRODUCT = onnx_model("(float[n, n] x) => (float[n, n] y) { y = MatMul(x, x) }")
# A run that fails to stop ends with another error after this many seconds.
PATIENCE = 60


def interrupt_soon() -> None:
    threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()


def test_another_thread_runs_meanwhile_and_can_cancel() -> None:
    session, stop = Session(onnx_model(COUNT), format="onnx"), tensorill.Cancellation()
    threading.Timer(0.3, stop.cancel).start()
    with pytest.raises(tensorill.CancelledError):
        session.run(FOREVER, cancellation=stop, timeout=PATIENCE)
    with pytest.raises(TimeoutError):
        session.run(FOREVER, timeout=0.01)


def test_ctrl_c_ends_a_run_and_leaves_the_session_usable() -> None:
    session = Session(onnx_model(COUNT), format="onnx")
    interrupt_soon()
    with pytest.raises(KeyboardInterrupt) as raised:
        session.run(FOREVER, timeout=PATIENCE)
    assert not isinstance(raised.value.__context__, TimeoutError)
    assert session.run({"n": 5}) == {"total": 5}


def test_a_handler_runs_during_a_run_and_need_not_end_it() -> None:
    session, stop = Session(onnx_model(COUNT), format="onnx"), tensorill.Cancellation()
    before = signal.signal(signal.SIGINT, lambda *_: stop.cancel())
    try:
        interrupt_soon()
        with pytest.raises(tensorill.CancelledError):
            session.run(FOREVER, cancellation=stop, timeout=PATIENCE)
    finally:
        signal.signal(signal.SIGINT, before)


def test_ctrl_c_ends_training_and_propagation() -> None:
    graph, features = graphprop.Graph([[0, 1], [1, 0]]), np.eye(2, dtype=np.float32)
    interrupt_soon()
    with pytest.raises(KeyboardInterrupt):
        graphprop.train(graph, features, [0, 1], "gcn", epochs=2**60)
    interrupt_soon()
    with pytest.raises(KeyboardInterrupt):
        graph.propagate(features, steps=2**60)
    interrupt_soon()
    with pytest.raises(KeyboardInterrupt):
        graph.propagate(features, steps=2**60, until_stable=0)


def test_threads_share_a_session() -> None:
    session = Session(PRODUCT, format="onnx", threads=2)

    def corner(value: int) -> float:
        return session.run({"x": np.full((200, 200), value, np.float32)})["y"][-1, -1]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(corner, range(20))) == [200 * value**2 for value in range(20)]


@pytest.mark.skipif(sys.platform != "linux", reason="it counts threads in /proc")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_the_child_of_a_fork_starts_its_own_threads() -> None:
    session, x = Session(PRODUCT, format="onnx", threads=2), np.ones((300, 300), np.float32)

    def work() -> None:
        assert (session.run({"x": x})["y"] == 300).all()
        assert len(os.listdir("/proc/self/task")) >= 2

    for _ in range(10):
        work()
        child = multiprocessing.get_context("fork").Process(target=work, daemon=True)
        child.start()
        child.join(PATIENCE)
        assert child.exitcode == 0
