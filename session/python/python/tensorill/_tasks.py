"""Whole tasks, on a Hugging Face model's ONNX export. An option left out is as its folder says."""

import json
import os
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arrays import to_dense
from .errors import InvalidRequestError, TruncationWarning

if TYPE_CHECKING:
    from typing_extensions import Unpack

Folder = str | os.PathLike[str]
Prompt = str | Sequence[Mapping[str, Any]]


class _Task:
    """`model` is a folder, or a repository in the local Hugging Face cache."""

    _options: Mapping[str, Any] = {}

    def __init__(self, model: Folder, *, variant: str | None = None, threads: int = 0) -> None:
        path = os.path.abspath(model) if os.path.exists(model) else os.fspath(model)
        self._location = path, variant, threads
        self._load()

    def _load(self) -> None:
        raise NotImplementedError

    def __reduce__(self) -> tuple[Any, ...]:
        path, variant, threads = self._location
        return partial(type(self), variant=variant, threads=threads, **self._options), (path,)


def _warn_of(truncated: int) -> None:
    if truncated:
        message = f"{truncated} of the texts are longer than the model reads, and were cut"
        warnings.warn(message, TruncationWarning, stacklevel=3)


class Embedder(_Task):
    """Texts to vectors, as by sentence-transformers.

    `pooling` is `cls`, `max`, `mean`, `mean_sqrt_len_tokens`, `weightedmean` or `lasttoken`.
    `prefix` goes before each text, and `prompt_name` takes one from the model's own prompts.
    """

    def __init__(
        self,
        model: Folder,
        *,
        variant: str | None = None,
        threads: int = 0,
        pooling: str | None = None,
        normalize: bool | None = None,
        prefix: str | None = None,
        prompt_name: str | None = None,
        max_length: int | None = None,
    ) -> None:
        self._options = {
            "pooling": pooling,
            "normalize": normalize,
            "prefix": prefix,
            "prompt_name": prompt_name,
            "max_length": max_length,
        }
        super().__init__(model, variant=variant, threads=threads)

    def _load(self) -> None:
        self._native = _native.Embedder(self._location, self._options)

    def embed(self, texts: str | Iterable[str]) -> np.ndarray:
        """A row of `float32` for each text, or one vector for a single string."""
        vectors, truncated = self._native.embed([texts] if isinstance(texts, str) else list(texts))
        _warn_of(truncated)
        return vectors[0] if isinstance(texts, str) else vectors


class Reranker(_Task):
    """Scores texts against a query, with a cross-encoder."""

    def _load(self) -> None:
        self._native = _native.Reranker(self._location)

    def score(self, query: str, texts: Iterable[str]) -> np.ndarray:
        """The model's logit for each text."""
        texts = [texts] if isinstance(texts, str) else list(texts)
        scores, truncated = self._native.score(query, texts)
        _warn_of(truncated)
        return scores


class GenerateOptions(TypedDict, total=False):
    """How to generate. Each means what it does in transformers."""

    max_tokens: int
    min_tokens: int
    greedy: bool
    temperature: float
    top_k: int
    top_p: float
    min_p: float
    repetition_penalty: float
    no_repeat_ngram: int
    beams: int
    length_penalty: float
    stop: str | Sequence[str]
    ignore_end: bool
    seed: int
    template_variables: Mapping[str, Any]


@dataclass(frozen=True)
class Generation:
    """The answer to one prompt."""

    text: str
    tokens: list[int]
    finish: str
    """Why it ended: `end`, `stop` or `length`."""
    prompt_tokens: int


class Generator(_Task):
    """Continues a text, or answers messages such as `{"role": "user", "content": "Hello"}`."""

    def _load(self) -> None:
        self._native = _native.Generator(self._location)

    def generate(
        self,
        prompt: Prompt,
        *,
        on_text: Callable[[str], object] | None = None,
        **options: "Unpack[GenerateOptions]",
    ) -> Generation:
        """`on_text` is handed the text as it comes, and may raise to end it."""
        return Generation(**self._native.generate(_text(prompt), _complete(options), on_text))

    def generate_all(
        self, prompts: Iterable[Prompt], **options: "Unpack[GenerateOptions]"
    ) -> list[Generation]:
        """Answers in batches, which is faster than one by one and gives the same."""
        texts = [_text(prompt) for prompt in ([prompts] if isinstance(prompts, str) else prompts)]
        return [Generation(**one) for one in self._native.generate_all(texts, _complete(options))]


class Chat:
    """A conversation, in which the model reads only what is new since its last answer.

    `messages` may be changed at will: the KV cache serves up to the first change.
    """

    def __init__(self, generator: Generator, messages: Iterable[Mapping[str, Any]] = ()) -> None:
        self.generator, self.messages = generator, list(messages)
        self._native = _native.Chat(generator._native)

    def say(
        self,
        text: str,
        *,
        on_text: Callable[[str], object] | None = None,
        **options: "Unpack[GenerateOptions]",
    ) -> Generation:
        """Adds the user's message and the model's answer. If it fails, it adds neither."""
        history = json.dumps(self.messages)
        answer = Generation(**self._native.say(history, text, _complete(options), on_text))
        self.messages.append({"role": "user", "content": text})
        self.messages.append({"role": "assistant", "content": answer.text})
        return answer

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.generator, self.messages)


def _text(prompt: Prompt) -> tuple[str, bool]:
    return (prompt, False) if isinstance(prompt, str) else (json.dumps(list(prompt)), True)


def _complete(options: GenerateOptions) -> dict[str, Any]:
    unset = dict.fromkeys(GenerateOptions.__annotations__)
    if unknown := options.keys() - unset.keys():
        raise TypeError(f"there is no option {min(unknown)!r}, only {', '.join(unset)}")
    stop, variables = options.get("stop") or (), options.get("template_variables") or {}
    return {
        **unset,
        **options,
        "stop": [stop] if isinstance(stop, str) else list(stop),
        "template_variables": {name: json.dumps(value) for name, value in variables.items()},
    }


class Segment(NamedTuple):
    """A sentence or so, with its times in seconds."""

    start: float
    end: float
    text: str


@dataclass(frozen=True)
class Transcript:
    """What was said, also as subtitles."""

    text: str
    language: str
    segments: list[Segment]
    srt: str = field(repr=False)
    vtt: str = field(repr=False)


class Transcriber(_Task):
    """Whisper, on a recording of any length."""

    def _load(self) -> None:
        self._native = _native.Transcriber(self._location)

    def transcribe(
        self,
        audio: str | os.PathLike[str] | ArrayLike,
        *,
        rate: int | None = None,
        language: str | None = None,
        translate: bool = False,
        timestamps: bool | None = None,
        beams: int | None = None,
    ) -> Transcript:
        """`audio` is a WAV, FLAC, MP3 or Ogg Vorbis file, or samples with their `rate`.

        Samples are floats from -1 to 1: a vector, or a matrix with a column for each channel.
        """
        is_file = isinstance(audio, (str, os.PathLike))
        if is_file != (rate is None):
            raise InvalidRequestError("samples need a rate, and a file takes none")
        options = {
            "language": language,
            "translate": translate,
            "timestamps": timestamps,
            "beams": beams,
        }
        heard = self._native.transcribe(audio if is_file else (_samples(audio), rate), options)
        heard["segments"] = [Segment(*segment) for segment in heard["segments"]]
        return Transcript(**heard)


def _samples(audio: Any) -> np.ndarray:
    samples = to_dense("audio", audio)
    if samples.dtype.kind != "f" or samples.ndim not in (1, 2):
        found = f"{samples.dtype}{list(samples.shape)}"
        raise InvalidRequestError(f"the audio is {found}, and not a vector or a matrix of floats")
    if samples.ndim == 2 and samples.shape[1] > samples.shape[0] > 0:
        raise InvalidRequestError("the audio has more channels than samples; transpose it")
    return (samples[:, None] if samples.ndim == 1 else samples).astype(np.float32, copy=False)
