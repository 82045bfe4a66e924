"""Batch inference over Parquet with Spark.

usage: spark_udf.py MODEL INPUT OUTPUT

It serves the digits' model: INPUT has the column `images`, with each picture as a flat list, and
OUTPUT gets the columns `digit` and `percent_sure`. All workers must be able to read MODEL.
"""

import os
import sys
from collections.abc import Callable

import numpy as np
from pyspark.ml.functions import predict_batch_udf
from pyspark.sql import SparkSession
from pyspark.sql.types import IntegerType, LongType, StructType

import tensorill


def predict(spark: SparkSession, model: str, source: str, target: str) -> None:
    path = os.path.abspath(model)

    def open_model() -> Callable[[np.ndarray], dict[str, np.ndarray]]:
        """Each worker calls this once. A task has one core, unless `spark.task.cpus` says more."""
        session = tensorill.Session(path, threads=1)
        return lambda images: session.run({"images": images})

    read = predict_batch_udf(
        open_model,
        return_type=StructType().add("digit", LongType()).add("percent_sure", IntegerType()),
        batch_size=256,
        input_tensor_shapes=[(tensorill.Session(path).inputs[0].shape or [])[1:]],
    )
    table = spark.read.parquet(source).withColumn("read", read("images"))
    table.select("*", "read.*").drop("images", "read").write.parquet(target)


if __name__ == "__main__":
    predict(SparkSession.builder.getOrCreate(), *sys.argv[1:])
