"""Prints what a call on a tiny model costs, here and in ONNX Runtime."""

import timeit
from functools import partial
from typing import Any

import numpy as np
import onnxruntime

import tensorill.onnxruntime
from support import SQUARE, onnx_model

if __name__ == "__main__":
    model, feeds = onnx_model(SQUARE), {"x": np.ones((1, 4), np.float32)}
    calls: dict[str, Any] = {
        module.__name__: partial(module.InferenceSession(model).run, None, feeds)
        for module in [onnxruntime, tensorill.onnxruntime]
    }
    calls["tensorill.Session"] = partial(tensorill.Session(model, format="onnx").run, feeds)
    rounds = [[timeit.timeit(call, number=2000) for call in calls.values()] for _ in range(30)]
    for name, seconds in zip(calls, np.median(rounds, axis=0)):
        print(f"{name:24}{seconds / 2000 * 1e6:6.2f} µs")
