"""Export models as their users do, and write a case for each, with ONNX Runtime's results.

Usage: make_exported_models.py FOLDER NAME..., in the environment of requirements-hub.txt.
"""

import json
import os
import shutil
import subprocess
import sys
import wave
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from huggingface_hub import hf_hub_download
from huggingface_hub.constants import HF_HUB_CACHE
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

Arrays = dict[str, np.ndarray]
Export = Callable[[Path], None]

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
TEXT = "A step of a language model reads each of its weights once, so memory sets its speed. "
VOICE = ("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx")
PHONEMES = (
    "ðə fˈɛɹi lˈɛft ðə hˈɑːɹbɚɹ ɐn ˈaʊɚ lˈeɪt.",
    "mˈoʊst pˈæsɪndʒɚz stˈeɪd bɪlˈoʊ, dɹˈɪŋkɪŋ tˈiː ænd ɹˈiːdɪŋ jˈɛstɚdˌeɪz nˈuːzpeɪpɚz.",
    "baɪ nˈuːn ðə wˈɪnd hæd tˈɜːnd tə ðə sˈaʊθ, ænd ðɪ ˈaɪləndz stˈʊd ˈaʊt klˈɪɹli.",
    "wɛn ðeɪ lˈændᵻd, ðə lˈæst bˈʌs hæd ɔːlɹˌɛdi ɡˈɔn, sˌoʊ ˈɛvɹɪwˌʌn wˈɔːkt tə ðə vˈɪlɪdʒ.",
)


def optimum(repository: str, task: str, folder: Path) -> None:
    from optimum.exporters.onnx import main_export

    main_export(repository, folder, task=task, do_validation=False)


def whisper_encoder(folder: Path) -> None:
    optimum("openai/whisper-tiny", "automatic-speech-recognition", folder)
    (folder / "encoder_model.onnx").rename(folder / "model.onnx")


def speech(folder: Path) -> None:
    """The whole of Whisper, and `speech.wav` with a few sentences that Piper speaks."""
    optimum("openai/whisper-tiny", "automatic-speech-recognition-with-past", folder)
    config = json.loads(Path(hf_hub_download(VOICE[0], f"{VOICE[1]}.json")).read_bytes())
    voice, sentences = onnxruntime.InferenceSession(hf_hub_download(*VOICE)), []
    for phonemes in PHONEMES:
        ids = [config["phoneme_id_map"][symbol][0] for symbol in "_".join(f"^{phonemes}$")]
        without_noise = np.array([0, 1, 0], np.float32)
        inputs = {"input": [ids], "input_lengths": [len(ids)], "scales": without_noise}
        sentences += [voice.run(None, inputs)[0].ravel(), np.zeros(8000)]
    sound = np.concatenate(sentences)
    times = np.arange(0, len(sound), config["audio"]["sample_rate"] / 16_000)
    sound = np.interp(times, np.arange(len(sound)), sound / np.abs(sound).max())
    with wave.open(str(folder / "speech.wav"), "wb") as file:
        file.setparams((1, 2, 16_000, 0, "NONE", ""))
        file.writeframes((30_000 * sound).astype("<i2").tobytes())


def untrained(architecture: str, folder: Path) -> None:
    import timm
    import torch

    torch.manual_seed(0)
    network, images = timm.create_model(architecture), torch.randn(4, 3, 224, 224)
    torch.optim.swa_utils.update_bn([images], network)
    torch.onnx.export(network.eval(), (images[:1],), folder / "model.onnx", external_data=False)


def genai_int4(folder: Path) -> None:
    flags = ["-m", SMOLLM2, "-p", "int4", "-e", "cpu", "-o", str(folder), "-c", HF_HUB_CACHE]
    builder = [sys.executable, "-m", "onnxruntime_genai.models.builder"]
    subprocess.run([*builder, *flags, "--extra_options", "hf_token=false"], check=True)


def q4(folder: Path) -> None:
    floats = onnx.load(exported(folder.parent, "f32") / "model.onnx")
    quantizer = MatMulNBitsQuantizer(floats, block_size=32, is_symmetric=True)
    quantizer.process()
    onnx.save(quantizer.model.model, folder / "model.onnx")


def table() -> tuple[np.ndarray, np.ndarray]:
    from sklearn.datasets import make_classification

    rows, labels = make_classification(10_000, n_features=20, n_informative=10, random_state=0)
    return rows.astype(np.float32), labels


def trees(library: str, folder: Path) -> None:
    import onnxmltools
    from lightgbm import LGBMClassifier
    from onnxmltools.convert.common.data_types import FloatTensorType
    from skl2onnx import to_onnx
    from sklearn.ensemble import RandomForestClassifier
    from xgboost import XGBRegressor

    (rows, labels), types = table(), [("X", FloatTensorType([None, 20]))]
    # A dictionary for each row would slow ONNX Runtime down, so the classifiers give a matrix.
    if library == "lightgbm":
        booster = LGBMClassifier(random_state=0, verbose=-1).fit(rows, labels)
        model = onnxmltools.convert_lightgbm(booster, initial_types=types, zipmap=False)
    elif library == "xgboost":
        model = onnxmltools.convert_xgboost(XGBRegressor().fit(rows, labels), initial_types=types)
    else:
        forest = RandomForestClassifier(max_depth=10, random_state=0).fit(rows, labels)
        model = to_onnx(forest, rows[:1], options={"zipmap": False})
    onnx.save(model, folder / "model.onnx")


TREES = ("lightgbm", "xgboost", "forest")
EXPORTS: dict[str, Export] = {
    "f32": partial(optimum, SMOLLM2, "text-generation-with-past"),
    "q4": q4,
    "int4": genai_int4,
    "reranker": partial(optimum, "cross-encoder/ms-marco-MiniLM-L6-v2", "text-classification"),
    "dinov2": partial(optimum, "facebook/dinov2-small", "feature-extraction"),
    "detr": partial(optimum, "facebook/detr-resnet-50", "object-detection"),
    "whisper": whisper_encoder,
    "speech": speech,
    "convnext": partial(untrained, "convnext_tiny"),
    "swin": partial(untrained, "swin_tiny_patch4_window7_224"),
    "mobilevit": partial(untrained, "mobilevit_xs"),
    **{library: partial(trees, library) for library in TREES},
}
# Rounding to bytes turns a float's last bit into a whole step, which thirty layers spread.
LOGIT_TOLERANCES = {"f32": 2e-3, "q4": 2e-3, "int4": 1.5}


def exported(exports: Path, name: str) -> Path:
    folder = exports / name
    if not (folder / "done").exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        EXPORTS[name](folder)
        (folder / "done").touch()
    return folder


def run(model: Path, inputs: Arrays) -> tuple[Arrays, Arrays]:
    """Those of the inputs that the model takes, and its results."""
    options = onnxruntime.SessionOptions()
    # Without this, its sums of bytes saturate on processors that lack VNNI.
    options.add_session_config_entry("session.x64quantprecision", "1")
    session = onnxruntime.InferenceSession(model, options)
    taken = {given.name: inputs[given.name] for given in session.get_inputs()}
    names = [output.name for output in session.get_outputs()]
    return taken, dict(zip(names, session.run(names, taken), strict=True))


def decoder_inputs(exports: Path, past: int, new: int) -> Arrays:
    from transformers import AutoTokenizer

    ids = np.array([AutoTokenizer.from_pretrained(SMOLLM2).encode(TEXT * 99)[: past + new]])
    keys = [f"{layer}.{part}" for layer in range(30) for part in ("key", "value")]
    cache = {f"present.{key}": np.zeros((1, 3, 0, 64), np.float32) for key in keys}
    if past:
        _, cache = run(exported(exports, "f32") / "model.onnx", decoder_inputs(exports, 0, past))
    return {f"past_key_values.{key}": cache[f"present.{key}"] for key in keys} | {
        "input_ids": ids[:, past:],
        "attention_mask": np.ones_like(ids),
        "position_ids": np.arange(past, past + new)[None],
    }


def encoder_inputs(name: str) -> Arrays:
    rng = np.random.default_rng(0)
    size = (480, 640) if name == "detr" else (224, 224)
    image, ids = rng.standard_normal((1, 3, *size), np.float32), rng.integers(999, 9999, (8, 128))
    return {
        "x": image,
        "pixel_values": image,
        "pixel_mask": np.ones((1, *size), np.int64),
        "input_features": rng.uniform(-1, 1, (1, 80, 3000)).astype(np.float32),
        "input_ids": ids,
        "attention_mask": np.ones_like(ids),
        "token_type_ids": np.zeros_like(ids),
    }


def write(folder: Path) -> None:
    """The folder is `onnx-EXPORT`, `trees-EXPORT[-row]` or `llm-EXPORT-{step,prompt}N`."""
    exports, (_, name, *use) = folder.parent / ".exports", folder.name.split("-")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for file in exported(exports, name).glob("model.onnx*"):
        os.link(file, folder / file.name)
    if name in TREES:
        inputs = {"X": table()[0][: 1 if use else None]}
    elif not use:
        inputs = encoder_inputs(name)
    elif use[0].startswith("step"):
        inputs = decoder_inputs(exports, int(use[0].removeprefix("step")), 1)
    else:
        inputs = decoder_inputs(exports, 0, int(use[0].removeprefix("prompt")))
    inputs, expected = run(folder / "model.onnx", inputs)
    np.savez(folder / "inputs.npz", allow_pickle=False, **inputs)
    np.savez(folder / "expected.npz", allow_pickle=False, **expected)
    args = ["run", "model.onnx", "--inputs", "inputs.npz", "--output", "{out}"]
    tolerances = {"rtol": 1e-3, "atol": 1e-5 if name in TREES else LOGIT_TOLERANCES.get(name, 2e-3)}
    case = {"args": args, "expected": "expected.npz"} | tolerances
    (folder / "case.json").write_text(json.dumps(case) + "\n")


if __name__ == "__main__":
    for case_folder in (Path(sys.argv[1], name) for name in sys.argv[2:]):
        if not (case_folder / "case.json").exists():
            write(case_folder)
