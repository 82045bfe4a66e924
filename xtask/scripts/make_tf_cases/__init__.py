"""Conformance cases for `tensorill run`, with expected values computed by TensorFlow.

From the folder above this package, in the environment of requirements-models.txt:

    python -B -m make_tf_cases ../../target/cases/tf --seed 1 [SUITE ...]    # write the cases
    python -B -m make_tf_cases.verify ../../target/cases/tf [SUITE ...]      # replay them

xtask/cases/README.md describes the format.
Cases in `optimize` also carry `nodes_before` and `grappler_nodes`. Both count top-level nodes.
"""

import os

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ["KERAS_BACKEND"] = "tensorflow"
