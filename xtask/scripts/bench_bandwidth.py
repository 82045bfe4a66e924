"""Time a plain read of as many bytes as a model's MatMulNBits weights and scales take.

Usage: bench_bandwidth.py MODEL THREADS. It prints one JSON line, like bench_models.py.
"""

import json
import math
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx

# Enough reads in a row that waking the threads does not count.
READS = 20


def weight_bytes(model: str) -> int:
    graph = onnx.load(model, load_external_data=False).graph
    read = {name for node in graph.node if node.op_type == "MatMulNBits" for name in node.input}
    return sum(
        math.prod(tensor.dims) * onnx.helper.tensor_dtype_to_np_dtype(tensor.data_type).itemsize
        for tensor in graph.initializer
        if tensor.name in read
    )


def main() -> None:
    size, threads = weight_bytes(sys.argv[1]), int(sys.argv[2])
    parts = np.array_split(np.ones(size, np.uint8), threads)
    times = []
    with ThreadPoolExecutor(threads) as pool:
        for _ in range(9):
            start = time.perf_counter()
            list(pool.map(lambda part: [part.max() for _ in range(READS)], parts))
            times.append(1000 * (time.perf_counter() - start) / READS)
    print(json.dumps({"median_ms": statistics.median(times), "read_mb": size / 1e6}))


if __name__ == "__main__":
    main()
