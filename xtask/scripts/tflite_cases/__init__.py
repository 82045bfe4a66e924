"""The families of TensorFlow Lite cases."""
