"""Case folders for the benchmarks' models, which are too large to commit or are not ours.

    python -B -m make_real_models FOLDER [NAME ...]

Models come from their makers' Python packages and from the Hugging Face Hub; TensorFlow and ONNX
Runtime compute the expected outputs. Finished cases are kept: delete one's folder to rebuild it.
Needs the packages in requirements-models.txt.
"""

import os

# TensorFlow reads these on import. References come from its plain kernels, not from oneDNN.
os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
