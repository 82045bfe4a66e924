"""Batch inference over Parquet with Ray Data.

usage: ray_data.py MODEL INPUT OUTPUT

INPUT has a column for each of the model's inputs, with each row's tensor as a flat list. OUTPUT
gets the other columns, and one for each output. All workers must be able to read MODEL.
"""

import os
import sys

import numpy as np
import ray

import tensorill

WORKERS, THREADS = 2, 1


class Predictor:
    """Each worker opens the model once."""

    def __init__(self, model: str) -> None:
        self.session = tensorill.Session(model, threads=THREADS)

    def __call__(self, batch: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        feeds = {}
        for spec in self.session.inputs:
            rows = np.stack(list(batch[spec.name]))
            sizes = [size if isinstance(size, int) else -1 for size in spec.shape or ()]
            feeds[spec.name] = rows.reshape(len(rows), *sizes[1:])
        others = {name: column for name, column in batch.items() if name not in feeds}
        return others | self.session.run(feeds)


def predict(model: str, source: str, target: str, worker: type = Predictor) -> None:
    # Ray would make one block of small files, and give it all to one worker.
    rows = ray.data.read_parquet(source).repartition(target_num_rows_per_block=1024)
    rows.map_batches(
        worker,
        fn_constructor_args=[os.path.abspath(model)],
        compute=ray.data.ActorPoolStrategy(size=WORKERS),
        num_cpus=THREADS,
        batch_size=256,
    ).write_parquet(target)


if __name__ == "__main__":
    model, source, target = sys.argv[1:]
    predict(model, source, target)
