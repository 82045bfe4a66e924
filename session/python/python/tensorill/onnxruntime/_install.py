"""Taking the name `onnxruntime`."""

import os
import sys

PACKAGE = "tensorill.onnxruntime"
# A folder whose one module is called `onnxruntime`.
STAND_IN = os.path.join(os.path.dirname(os.path.abspath(__file__)), "_path")


def install() -> None:
    """Makes `import onnxruntime` give this package, here and in Pythons that start from here.

    It must come before the real one is imported.
    """
    ours = sys.modules[PACKAGE]
    if sys.modules.get("onnxruntime", ours) is not ours:
        raise ImportError("the real onnxruntime is already imported; call install() before that")
    for name, module in list(sys.modules.items()):
        if f"{name}.".startswith(f"{PACKAGE}."):
            sys.modules[name.removeprefix("tensorill.")] = module
    # A subprocess inherits the variable, and multiprocessing gives its children `sys.path`.
    inherited = os.environ.get("PYTHONPATH")
    if STAND_IN not in (inherited or "").split(os.pathsep):
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [STAND_IN, inherited]))
    if STAND_IN not in sys.path:
        sys.path.insert(0, STAND_IN)
