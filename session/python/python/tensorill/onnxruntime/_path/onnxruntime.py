"""Found before the real package, this puts `tensorill.onnxruntime` in its own place."""

import sys

import tensorill.onnxruntime

del sys.modules[__name__]
tensorill.onnxruntime.install()
