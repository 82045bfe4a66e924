"""Tokenizers, weights, exports and case files."""

import copy
import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from optimum.exporters.onnx import onnx_export_from_model
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

STORY = (
    "The tide was out, and the boats lay on their sides in the mud. Zoë counted the herons "
    "while her brother mended a net, and then they both went in for tea and toast."
)


@dataclass(frozen=True)
class Family:
    folder: Path

    def model(self, name: str) -> Path:
        return self.folder / "models" / name

    def save(self, name: str, value: Any) -> None:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(value, ensure_ascii=False) + "\n", encoding="utf-8")

    def case(self, name: str, verb: str, model: str, flags: list[Any], expected: Any) -> None:
        """What is expected is either keys of the printed JSON, or an array."""
        is_array = isinstance(expected, np.ndarray)
        file = "expected.npy" if is_array else "expected.json"
        last = ["--output", "{out}"] if is_array else ["--json"]
        args = [verb, f"../models/{model}", *map(str, flags), *last]
        case = {"args": args, "expected": file, "rtol": 1e-4, "atol": 2e-5}
        self.save(f"{verb}-{name}/case.json", case)
        if is_array:
            np.save(self.folder / f"{verb}-{name}" / file, expected)
        else:
            self.save(f"{verb}-{name}/{file}", expected)

    def export(self, name: str, model: Any, tokenizer: Any, task: str, **shapes: int) -> None:
        folder = self.model(name)
        if folder.exists():
            return
        # The exporter changes the configuration of the model that it is given.
        model = copy.deepcopy(model)
        onnx_export_from_model(model, folder, task=task, do_validation=False, **shapes)
        tokenizer.save_pretrained(folder)
        for graph in folder.glob("*.onnx"):
            onnx.save(without_notes(onnx.load(graph)), graph)

    def keep_merged(self, name: str) -> None:
        for part in ("decoder_model", "decoder_with_past_model"):
            (self.model(name) / f"{part}.onnx").unlink(missing_ok=True)


def without_notes(model: Any) -> Any:
    """Exporters note each node's source, with the paths of the machine."""
    for node in model.graph.node:
        node.ClearField("doc_string")
        node.ClearField("metadata_props")
    return model


def randomised(model: Any, seed: int, scale: float = 0.4) -> Any:
    """Weights large enough for each token to matter, and coarse enough to compress well."""
    generator = torch.Generator().manual_seed(seed)
    for name, weight in model.requires_grad_(False).named_parameters():
        values = torch.randn(weight.shape, generator=generator) * scale
        is_gain = weight.dim() == 1 and name.endswith("weight")
        weight.copy_((values * 16).round() / 16 + is_gain)
    return model.eval()


@contextmanager
def saved(*parts: Any) -> Iterator[Path]:
    folder = Path(tempfile.mkdtemp())
    for part in parts:
        part.save_pretrained(folder)
    yield folder
    shutil.rmtree(folder)


def byte_level(special: list[str]) -> Any:
    """GPT-2's kind of tokenizer, with a few merges."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(vocab_size=300, special_tokens=special, initial_alphabet=alphabet)
    tokenizer.train_from_iterator([STORY], trainer)
    return tokenizer
