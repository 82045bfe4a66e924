"""Write small TensorFlow Lite models, with the results that its interpreter computes for them.

Usage: make_tflite_cases.py OUTPUT_DIR [--seed N], in the environment of requirements-models.txt.

The cases in target/cases/tflite are those of the default seed. Their names begin with their family:
  op-         the ops of one family, on plain numbers
  quantised-  ops on quantised tensors, and the ways in which a file holds weights
  state-      control flow, variables, tables and recurrent layers
  refused-    what must be refused by name
  converted-  whole models, as the converter writes them
"""

import argparse
from pathlib import Path

import numpy as np

from tflite_cases import converted, ops, quantised, state
from tflite_cases.builder import Model
from tflite_cases.case import write


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    for module in (ops, quantised, state):
        for recipe in module.CASES.recipes:
            model = Model(np.random.default_rng(options.seed))
            recipe.build(model.graph())
            folder = options.output / recipe.name
            write(folder, model.finish(runs=not recipe.error), model.feeds, recipe.verdict())
    converted.write_all(options.output, options.seed)


if __name__ == "__main__":
    main()
