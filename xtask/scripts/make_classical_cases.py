"""Write the cases of classical machine learning, with the results of ONNX Runtime.

Usage: make_classical_cases.py OUTPUT_DIR [--seed N], in the environment of requirements-hub.txt.

The cases in target/cases/classical are those of the default seed. Their names begin with:
  tree-, model-, step-, text-   ops of `ai.onnx.ml`, and those that its exporters add
  value-                        sequences, maps and optionals as inputs and outputs
  trained-                      what the exporters make of scikit-learn, LightGBM and XGBoost
"""

import argparse
from pathlib import Path

from onnx_cases import classical, trained, trees, values
from onnx_cases.builder import write


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    for module in (trees, classical, values, trained):
        for recipe in module.CASES.recipes:
            write(recipe, options.output / recipe.name, options.seed)


if __name__ == "__main__":
    main()
