"""A case's folder, with the interpreter's answer."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from .builder import Graph

Arrays = Mapping[str, np.ndarray]
Build = Callable[[Graph], None]
CLOSE = {"rtol": 1e-4, "atol": 1e-5}


@dataclass(frozen=True)
class Recipe:
    name: str
    build: Build
    atol: float
    error: Sequence[str]

    def verdict(self) -> dict[str, Any]:
        return {"error": list(self.error)} if self.error else CLOSE | {"atol": self.atol}


@dataclass
class Cases:
    family: str
    recipes: list[Recipe] = field(default_factory=list)

    def add(
        self, atol: float = CLOSE["atol"], error: Sequence[str] = ()
    ) -> Callable[[Build], None]:
        """A decorator. With `error`, the case is a refusal that names those words."""

        def register(build: Build) -> None:
            name = f"{'refused' if error else self.family}-{build.__name__.replace('_', '-')}"
            self.recipes.append(Recipe(name, build, atol, error))

        return register


def interpret(model: bytes, feeds: Arrays, signature: str | None) -> Arrays:
    interpreter = tf.lite.Interpreter(model_content=model)
    if interpreter.get_signature_list():
        return dict(interpreter.get_signature_runner(signature)(**feeds))
    interpreter.allocate_tensors()
    for detail in interpreter.get_input_details():
        interpreter.set_tensor(detail["index"], feeds[detail["name"]])
    interpreter.invoke()
    details = interpreter.get_output_details()
    return {detail["name"]: interpreter.get_tensor(detail["index"]) for detail in details}


def save(path: Path, arrays: Arrays) -> None:
    plain: dict[str, Any] = {
        k: v.astype("S") if v.dtype == object else v for k, v in arrays.items()
    }
    np.savez(path, allow_pickle=False, **plain)


def write(
    folder: Path,
    model: bytes,
    feeds: Arrays,
    verdict: Mapping[str, Any],
    signature: str | None = None,
) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "model.tflite").write_bytes(model)
    save(folder / "inputs.npz", feeds)
    selection = ["--inputs", "inputs.npz", *(["--signature", signature] if signature else [])]
    case = {"args": ["run", "model.tflite", *selection, "--output", "{out}"], **verdict}
    if "error" not in verdict:
        save(folder / "expected.npz", interpret(model, feeds, signature))
        case["expected"] = "expected.npz"
    (folder / "case.json").write_text(json.dumps(case))
