"""Write small ONNX models, with the results that ONNX Runtime computes for them.

Usage: make_onnx_cases.py OUTPUT_DIR [--seed N], in the environment of requirements-models.txt.

The cases in target/cases/onnx are those of the default seed. Their names begin with their family:
  op-         the ops of one family, in a recent opset
  opset-      ops whose rules have changed, in one older opset
  graph-      bodies, functions, and the ways in which a file holds weights
  trap-       corners that runtimes and optimisers tend to get wrong
  quantised-  the forms that quantisers write
  microsoft-  ops of ONNX Runtime's own domain
  narrow-     weights of few bits, and padded caches
"""

import argparse
from pathlib import Path

from onnx_cases import corners, microsoft, narrow, ops, opsets, quantised, rarer, structure
from onnx_cases.builder import write


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    for module in (ops, opsets, structure, quantised, microsoft, narrow, corners, rarer):
        for recipe in module.CASES.recipes:
            write(recipe, options.output / recipe.name, options.seed)


if __name__ == "__main__":
    main()
