"""Trained models, as their makers ship them."""

import json
import shutil
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download

from .inputs import PROGRAMS, STORY, chord, minilm_inputs, ocr_pixels, vowel
from .recipe import (
    BASIC_PITCH,
    GUESSLANG,
    MAGIKA,
    MINILM,
    RAPIDOCR,
    SILERO_VAD,
    Arrays,
    Case,
    Packages,
)
from .reference import run_onnx


def hears_the_chord(activations: np.ndarray) -> bool:
    """Whether basic-pitch's note output, whose first column is MIDI note 21, is `chord`."""
    return set(activations.mean(axis=(0, 1)).argsort()[-3:] + 21) == {57, 61, 64}


def tf_basic_pitch(folder: Path, packages: Packages) -> Case:
    source = "basic_pitch/saved_models/icassp_2022/nmp"
    packages.copy_saved_model(BASIC_PITCH, source, folder / "model")
    return Case(
        "model",
        {"input_2": chord(22050, 43844).reshape(1, -1, 1)},
        f"Note transcription from {BASIC_PITCH}, on two seconds of a synthetic chord.",
        atol=1e-3,
        makes_sense=lambda outputs: hears_the_chord(outputs["note"]),
    )


def tf_guesslang(folder: Path, packages: Packages) -> Case:
    def names_the_languages(outputs: Arrays) -> bool:
        best = outputs["classes"][0, outputs["scores"].argmax(axis=1)]
        return [name.decode() for name in best] == list(PROGRAMS)

    packages.copy_saved_model(GUESSLANG, "guesslang/data/model", folder / "model")
    inputs = {"inputs": np.array(list(PROGRAMS.values()))}
    note = f"Estimator from {GUESSLANG}: strings, sparse embeddings and a lookup table."
    return Case("model", inputs, note, makes_sense=names_the_languages)


def onnx_minilm(folder: Path, _: Packages) -> Case:
    shutil.copyfile(hf_hub_download(MINILM, "onnx/model.onnx"), folder / "model.onnx")
    return Case("model.onnx", minilm_inputs([STORY], 128), f"{MINILM} on 1 x 128 tokens.")


def onnx_minilm_batch(folder: Path, _: Packages) -> Case:
    shutil.copyfile(hf_hub_download(MINILM, "onnx/model.onnx"), folder / "model.onnx")
    words = STORY.split()
    texts = [" ".join(words[4 * row : 6 * row + 36]) for row in range(16)]
    note = f"{MINILM} on 16 x 64 tokens; the shorter rows are padded and masked."
    return Case("model.onnx", minilm_inputs(texts, 64), note)


def silero_inputs(model: Path) -> Arrays:
    """The fourth window of a vowel, with the state that the first three leave behind."""
    state, rate = np.zeros((2, 1, 128), np.float32), np.array(16000, np.int64)
    *earlier, last = vowel(4 * 576).reshape(4, 1, 576)
    for window in earlier:
        state = run_onnx(model, {"input": window, "state": state, "sr": rate})["stateN"]
    return {"input": last, "state": state, "sr": rate}


def onnx_silero_vad(folder: Path, packages: Packages) -> Case:
    model = folder / "model.onnx"
    model.write_bytes(packages.read(SILERO_VAD, "silero_vad/data/silero_vad.onnx"))
    note = f"Voice detector from {SILERO_VAD}: nested If and LSTM, on a synthetic vowel."
    return Case("model.onnx", silero_inputs(model), note)


def onnx_magika(folder: Path, packages: Packages) -> Case:
    source = "magika/models/standard_v3_3"
    (folder / "model.onnx").write_bytes(packages.read(MAGIKA, f"{source}/model.onnx"))
    config = json.loads(packages.read(MAGIKA, f"{source}/config.min.json"))
    # The model sees the start and the end of a file, with padding between them.
    content = list(PROGRAMS["rs"].strip())
    padding = [config["padding_token"]] * (2048 - 2 * len(content))
    rust = config["target_labels_space"].index("rust")
    return Case(
        "model.onnx",
        {"bytes": np.array([content + padding + content], np.int32)},
        f"File type detector from {MAGIKA}, on Rust source.",
        atol=1e-6,
        makes_sense=lambda outputs: outputs["target_label"].argmax() == rust,
    )


def onnx_ocr_detect(folder: Path, packages: Packages) -> Case:
    source = "rapidocr_onnxruntime/models/ch_PP-OCRv4_det_infer.onnx"
    (folder / "model.onnx").write_bytes(packages.read(RAPIDOCR, source))
    return Case(
        "model.onnx",
        {"x": ocr_pixels(packages.picture("page.png"), 768, 384)},
        f"PP-OCRv4 text detector from {RAPIDOCR}, on a photo of a printed page.",
        atol=1e-3,
        makes_sense=lambda outputs: 0.1 < outputs["sigmoid_0.tmp_0"].mean() < 0.6,
    )
