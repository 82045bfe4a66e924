"""The recipes of make_onnx_cases.py, one module for each family."""
