"""The examples for Ray and Spark give one process's results, on two local workers."""

import os
import signal
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tensorill
from support import DIGITS, ROOT

MODEL, EXAMPLES = str(DIGITS / "model"), str(ROOT / "session/python/examples")
FILES, ROWS = 16, 512


@pytest.fixture
def expected(tmp_path: Path, monkeypatch: Any) -> dict[str, list[int]]:
    """Also writes the input, and lets the workers import the examples."""
    monkeypatch.syspath_prepend(EXAMPLES)
    monkeypatch.setenv("PYTHONPATH", EXAMPLES, prepend=os.pathsep)
    drawn, random = np.load(DIGITS / "images.npy"), np.random.default_rng(0)
    images = drawn[random.integers(len(drawn), size=FILES * ROWS)]
    images = (images * random.uniform(0.3, 1, images.shape)).astype(drawn.dtype)
    # Spark has no unsigned integers, and the session casts.
    rows = list(images.reshape(len(images), -1).astype(np.float32))
    table = pa.table({"id": range(len(images)), "images": rows})
    (tmp_path / "in").mkdir()
    for file in range(FILES):
        pq.write_table(table.slice(file * ROWS, ROWS), tmp_path / f"in/{file}.parquet")
    results = tensorill.Session(MODEL).run({"images": images})
    return {"id": list(range(len(images)))} | {name: x.tolist() for name, x in results.items()}


def written(folder: Path) -> dict[str, list[int]]:
    return pq.read_table(folder).sort_by("id").to_pydict()


def test_spark(expected: dict[str, list[int]], tmp_path: Path, monkeypatch: Any) -> None:
    import spark_udf
    from pyspark.sql import SparkSession

    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    monkeypatch.setenv("SPARK_LOCAL_HOSTNAME", "localhost")
    monkeypatch.setenv("PYSPARK_PYTHON", sys.executable)
    builder = SparkSession.builder.master("local[2]").config("spark.ui.enabled", "false")
    with builder.getOrCreate() as spark:
        spark_udf.predict(spark, MODEL, str(tmp_path / "in"), str(tmp_path / "out"))
    assert written(tmp_path / "out") == expected


def test_ray(expected: dict[str, list[int]], tmp_path: Path, monkeypatch: Any) -> None:
    # Ray is to stay on this machine.
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    import ray
    import ray_data

    # Even with the dashboard and the statistics off, this server would probe for a cloud.
    monkeypatch.setattr("ray._private.services.start_api_server", lambda *_, **__: ("", None))

    source, mark = str(tmp_path / "in"), tmp_path / "killed"

    class Doomed(ray_data.Predictor):
        """The first worker to come to its fifth batch is killed."""

        batches = 0

        def __call__(self, batch: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
            self.batches += 1
            (tmp_path / f"worker-{os.getpid()}").touch()
            if self.batches == 5 and not mark.exists():
                mark.touch()
                os.kill(os.getpid(), signal.SIGKILL)
            return super().__call__(batch)

    # Two for the workers, and one to read and write.
    with ray.init(address="local", num_cpus=3, num_gpus=0, include_dashboard=False):
        ray_data.predict(MODEL, source, str(tmp_path / "out"))
        ray_data.predict(MODEL, source, str(tmp_path / "despite"), Doomed)
    assert written(tmp_path / "out") == expected
    assert mark.exists() and written(tmp_path / "despite") == expected
    assert len(list(tmp_path.glob("worker-*"))) >= 2
