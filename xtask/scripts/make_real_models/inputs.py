"""Pictures, sounds and texts to run the models on."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from PIL import Image

from .recipe import MINILM, Arrays, Packages

PHOTOS = ("chelsea.png", "astronaut.png", "coffee.png", "rocket.jpg", "motorcycle_left.png")

STORY = (
    "The ferry left the harbour an hour late, because fog had settled over the estuary during "
    "the night and the pilot would not move until he could see the second buoy. Most passengers "
    "stayed below, drinking tea and reading yesterday's newspapers, while a biologist on the "
    "upper deck counted cormorants and wrote the totals in a waterproof notebook. By noon the "
    "wind had turned to the southwest, the islands stood out clearly, and the cook announced "
    "that lentil soup was all that remained. Nobody complained. A retired engineer explained to "
    "two children how the turbines worked, drawing diagrams on a napkin, and their mother fell "
    "asleep for the first time in three days. When they landed, the last bus had already gone, "
    "so everyone walked the four kilometres to the village together."
)
PROGRAMS = {
    "rs": (
        b"use std::collections::HashMap;\n\n"
        b"pub fn count_words(text: &str) -> HashMap<String, usize> {\n"
        b"    let mut counts = HashMap::new();\n"
        b"    for word in text.split_whitespace() {\n"
        b"        *counts.entry(word.to_string()).or_insert(0) += 1;\n"
        b"    }\n    counts\n}\n"
    ),
    "py": (
        b"import sys\n\n\nclass Stack:\n    def __init__(self):\n        self.items = []\n\n"
        b"    def push(self, item):\n        self.items.append(item)\n\n\n"
        b"if __name__ == '__main__':\n    for line in sys.stdin:\n        print(len(line))\n"
    ),
    "sql": (
        b"CREATE TABLE orders (id INT NOT NULL PRIMARY KEY, customer VARCHAR(40), total INT);\n"
        b"INSERT INTO orders (id, customer, total) VALUES (1, 'Ada', 30);\n"
        b"SELECT customer, SUM(total) FROM orders GROUP BY customer ORDER BY customer;\n"
    ),
}


def square_photo(packages: Packages, name: str) -> np.ndarray:
    """The centre of a photo as a 1 x 224 x 224 x 3 batch with values from 0 to 255."""
    picture = packages.picture(name)
    side = min(picture.size)
    left, top = (picture.width - side) / 2, (picture.height - side) / 2
    square = picture.resize((224, 224), box=(left, top, left + side, top + side))
    return np.asarray(square, np.float32)[None]


def normalised_cat(packages: Packages) -> np.ndarray:
    pixels = square_photo(packages, "chelsea.png") / 255
    return np.asarray((pixels - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225], np.float32)


def ocr_pixels(picture: Image.Image, width: int, height: int) -> np.ndarray:
    """A picture as a 1 x 3 x height x width batch with values from -1 to 1."""
    pixels = np.asarray(picture.resize((width, height)), np.float32) / 127.5 - 1
    return pixels.transpose(2, 0, 1)[None]


def chord(rate: int, samples: int) -> np.ndarray:
    """A major chord on A3 (MIDI notes 57, 61 and 64), with overtones and a little noise."""
    seconds = np.arange(samples) / rate
    sound = 0.01 * np.random.default_rng(0).standard_normal(samples)
    for note in (57, 61, 64):
        pitch = 440 * 2 ** ((note - 69) / 12)
        for overtone in (1, 2, 3):
            sound += 0.2 / overtone**2 * np.sin(2 * np.pi * pitch * overtone * seconds)
    return sound.astype(np.float32)


def vowel(samples: int) -> np.ndarray:
    """A synthetic "ah" with falling pitch, at 16 kHz."""
    phase = 2 * np.pi * np.cumsum(np.linspace(150, 120, samples)) / 16000
    sound = 0.003 * np.random.default_rng(0).standard_normal(samples)
    for overtone in range(1, 28):
        gain = sum(1 / (1 + ((135 * overtone - peak) / 110) ** 2) for peak in (730, 1090, 2440))
        sound += 0.1 * gain / overtone**0.5 * np.sin(overtone * phase)
    return sound.astype(np.float32)


def word_pieces(text: str, vocabulary: Mapping[str, int]) -> Iterator[str]:
    """Split ASCII text the way an uncased BERT does: longest known piece first."""
    for word in re.findall(r"\w+|\S", text.lower()):
        mark = ""
        while word:
            end = max(end for end in range(1, len(word) + 1) if mark + word[:end] in vocabulary)
            yield mark + word[:end]
            word, mark = word[end:], "##"


def minilm_inputs(texts: Sequence[str], length: int) -> Arrays:
    """Token ids for the texts, cut or padded to the length."""
    tokenizer = json.loads(Path(hf_hub_download(MINILM, "tokenizer.json")).read_bytes())
    vocabulary = tokenizer["model"]["vocab"]
    ids = np.zeros((len(texts), length), np.int64)
    for row, text in zip(ids, texts, strict=True):
        pieces = ["[CLS]", *islice(word_pieces(text, vocabulary), length - 2), "[SEP]"]
        row[: len(pieces)] = [vocabulary[piece] for piece in pieces]
    mask = (ids != 0).astype(np.int64)
    return {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
