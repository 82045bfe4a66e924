"""Uses a client of ONNX Runtime as its own documentation does, and knows nothing of Tensorill.

usage: use_client.py CLIENT OUT.pickle
"""

import pickle
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

ROOT = Path(__file__).parents[4]
TEXTS = ["The ferry was late.", "Fog kept the boats in port all morning, and nobody minded.", ""]


def use_magika() -> dict[str, Any]:
    from magika import Magika

    names = ["README.md", "Cargo.toml", "xtask/src/main.rs", "examples/digits/images.png"]
    results = Magika().identify_paths([ROOT / name for name in names])
    return {
        "labels": [str(it.output.label) for it in results],
        "scores": [it.score for it in results],
    }


def use_rapidocr() -> dict[str, Any]:
    from PIL import Image, ImageDraw, ImageFont
    from rapidocr import RapidOCR

    page = Image.new("RGB", (640, 200), "white")
    lines, font = "The ferry leaves at 9:40\nfrom pier 12", ImageFont.load_default(40)
    ImageDraw.Draw(page).text((20, 30), lines, "black", font, spacing=30)
    read = RapidOCR()(np.asarray(page))
    return {"texts": read.txts, "scores": read.scores, "boxes": read.boxes}


def minilm() -> str:
    from huggingface_hub import snapshot_download

    files = ["onnx/model.onnx", "config.json", "tokenizer*.json", "special_tokens_map.json"]
    return snapshot_download("Xenova/all-MiniLM-L6-v2", allow_patterns=files)


def use_fastembed() -> dict[str, Any]:
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    name = "Xenova/all-MiniLM-L6-v2"
    TextEmbedding.add_custom_model(name, PoolingType.MEAN, True, ModelSource(hf=name), 384)
    model = TextEmbedding(name, specific_model_path=minilm())
    return {
        "vectors": list(model.embed(TEXTS)),
        "from workers": list(model.embed(TEXTS * 2, batch_size=2, parallel=2)),
    }


def use_piper() -> dict[str, Any]:
    from huggingface_hub import hf_hub_download
    from piper import PiperVoice, SynthesisConfig

    name = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
    files = [hf_hub_download("rhasspy/piper-voices", name + end) for end in ["", ".json"]]
    quiet = SynthesisConfig(noise_scale=0, noise_w_scale=0)
    chunks = PiperVoice.load(*files).synthesize(TEXTS[0], quiet)
    return {"sound": np.concatenate([chunk.audio_float_array for chunk in chunks])}


def use_optimum() -> dict[str, Any]:
    from optimum.onnxruntime import ORTModelForFeatureExtraction
    from transformers import AutoTokenizer

    folder = minilm()
    model = ORTModelForFeatureExtraction.from_pretrained(folder, subfolder="onnx")
    tokens = AutoTokenizer.from_pretrained(folder)(TEXTS, padding=True, return_tensors="pt")
    return {"states": model(**tokens).last_hidden_state.numpy()}


def use_silero_vad() -> dict[str, Any]:
    import torch
    from silero_vad import load_silero_vad

    time = torch.arange(32_000) / 16_000
    hum = sum(torch.sin(880 * k * time * (1 + time / 9)) / k for k in range(1, 9))
    sound = hum * torch.sin(9 * time).clamp(min=0) / 4
    return {"speech": load_silero_vad(onnx=True).audio_forward(sound, 16_000).numpy()}


def use_skl2onnx() -> dict[str, Any]:
    import onnxruntime
    from skl2onnx import to_onnx
    from sklearn.datasets import load_iris
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.linear_model import LogisticRegression

    iris = load_iris()
    results: dict[str, Any] = {}
    x, names = iris.data.astype(np.float32), iris.target_names[iris.target]
    forest, linear = RandomForestClassifier(10, random_state=0), LogisticRegression(max_iter=999)
    for name, model in [("forest", forest.fit(x, names)), ("linear", linear.fit(x, iris.target))]:
        with tempfile.NamedTemporaryFile() as file:
            Path(file.name).write_bytes(to_onnx(model, x[:1]).SerializeToString())
            session = onnxruntime.InferenceSession(file.name)
        labels, maps = session.run(None, {"X": x})
        results[f"{name}'s outputs"] = [f"{it.type} {it.shape}" for it in session.get_outputs()]
        results[f"{name}'s labels"] = [*labels, *maps[0]]
        results[f"{name}'s probabilities"] = [list(row.values()) for row in maps]
    return results


if __name__ == "__main__":
    client, output = sys.argv[1:]
    answers = globals()[f"use_{client}"]()
    mapped = Path("/proc/self/maps").read_text().splitlines()
    libraries = {line.split()[-1] for line in mapped if "onnxruntime" in line}
    Path(output).write_bytes(pickle.dumps((answers, libraries)))
