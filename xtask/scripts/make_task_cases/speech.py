"""Cases for `transcribe`, on a Whisper whose window is one second, and a tone in each format."""

from typing import Any

import numpy as np
import soundfile
import torch
import transformers as hf

from .common import Family, byte_level, randomised

RATE = 16_000
FRAMES = 100
LANGUAGES = ["en", "de", "fr"]
# Each with its recording, our flags, and transformers' arguments.
RUNS: dict[str, tuple[str, str, dict[str, Any]]] = {
    "short": ("short", "--language en", {"language": "en"}),
    "detected": ("short", "", {}),
    "translated": ("short", "--language FR --translate", {"language": "fr", "task": "translate"}),
    "timestamps": ("window", "--timestamps", {"return_timestamps": True}),
    "long": ("long", "", {"return_timestamps": True}),
    "beams": (
        "long",
        "-l en --beams 3",
        {"return_timestamps": True, "language": "en", "num_beams": 3},
    ),
}


def whisper() -> tuple[Any, Any]:
    inner = byte_level([])
    names = [
        "endoftext",
        "startoftranscript",
        *LANGUAGES,
        "translate",
        "transcribe",
        "notimestamps",
    ]
    inner.add_special_tokens([f"<|{name}|>" for name in names])
    inner.add_tokens([f"<|{tick / 50:.2f}|>" for tick in range(FRAMES // 2 + 1)])
    ids = {name: inner.token_to_id(f"<|{name}|>") for name in names}
    end = dict.fromkeys(("bos_token_id", "eos_token_id", "pad_token_id"), ids["endoftext"])
    tokens = {"decoder_start_token_id": ids["startoftranscript"], **end}
    sizes = {"layers": 1, "attention_heads": 2, "ffn_dim": 16}
    config = hf.WhisperConfig(
        vocab_size=inner.get_vocab_size(),
        d_model=16,
        max_source_positions=FRAMES // 2,
        max_target_positions=24,
        begin_suppress_tokens=None,
        **{f"{side}_{key}": size for key, size in sizes.items() for side in ("encoder", "decoder")},
        **tokens,
    )
    model = randomised(hf.WhisperForConditionalGeneration(config), 5)
    model.generation_config = hf.GenerationConfig(
        max_length=24,
        is_multilingual=True,
        lang_to_id={f"<|{code}|>": ids[code] for code in LANGUAGES},
        task_to_id={task: ids[task] for task in ("translate", "transcribe")},
        forced_decoder_ids=[[1, None], [2, ids["transcribe"]]],
        no_timestamps_token_id=ids["notimestamps"],
        max_initial_timestamp_index=10,
        suppress_tokens=[*range(20), *range(ids["startoftranscript"], ids["notimestamps"])],
        begin_suppress_tokens=[ids["endoftext"]],
        **tokens,
    )
    return model, hf.PreTrainedTokenizerFast(tokenizer_object=inner)


def chirps(seconds: float) -> np.ndarray:
    """In steps of 256, which compress well."""
    time = np.arange(int(seconds * RATE)) / RATE
    sound = np.sin(2500 * time + 900 * np.sin(5 * time)) * np.sin(7 * time + 1) ** 2
    return np.round(sound * 24).astype(np.int16) * 256


def transcript(model: Any, tokenizer: Any, samples: np.ndarray, **arguments: Any) -> dict[str, Any]:
    extractor = hf.WhisperFeatureExtractor(chunk_length=1)
    whole = {"truncation": False, "padding": "longest"} if len(samples) > RATE else {}
    features = extractor(samples / 32768, sampling_rate=RATE, return_tensors="pt", **whole)
    is_timed = "return_timestamps" in arguments
    # Without timestamps, a model that is not random gives none, and so never seeks.
    asked = {"return_segments": True, "force_unique_generate_call": not is_timed}
    result = model.generate(features.input_features, **asked, **arguments)
    end, seconds = model.config.eos_token_id, len(samples) / RATE

    def words(tokens: Any) -> dict[str, Any]:
        kept = [token for token in tokens.tolist() if token < end]
        return {"tokens": kept, "text": tokenizer.decode(kept).strip()}

    def segment(found: dict[str, Any]) -> dict[str, Any]:
        times = {key: round(min(float(found[key]), seconds), 2) for key in ("start", "end")}
        return times | words(found["tokens"])

    segments = result["segments"][0]
    detected = model.detect_language(
        features.input_features[..., :FRAMES], num_segment_frames=FRAMES
    )
    return {
        "language": arguments.get("language", tokenizer.decode(detected).strip("<|>")),
        "text": words(torch.cat([each["tokens"] for each in segments]))["text"],
        "segments": [segment(each) for each in segments],
    }


def write_tones(family: Family) -> None:
    """Each holds a quarter second of 440 Hz, at half of full scale once its channels are mixed."""
    for name, rate, channels, kind in [
        ("tone.wav", 8_000, 1, "PCM_U8"),
        ("tone-float.wav", 11_025, 1, "FLOAT"),
        ("tone-ulaw.wav", 8_000, 2, "ULAW"),
        ("tone.flac", 48_000, 3, "PCM_16"),
        ("tone.mp3", 44_100, 2, "MPEG_LAYER_III"),
        ("tone.ogg", 22_050, 2, "VORBIS"),
        ("opus.ogg", 16_000, 1, "OPUS"),
    ]:
        tone = np.sin(2 * np.pi * 440 * np.arange(rate // 4) / rate)
        gains = np.linspace(0.3, 0.7, channels) if channels > 1 else [0.5]
        if not (path := family.folder / "sounds" / name).exists():
            soundfile.write(path, np.outer(tone, gains), rate, kind)


def write(family: Family) -> None:
    model, tokenizer = whisper()
    task = "automatic-speech-recognition-with-past"
    family.export("whisper", model, tokenizer, task, nb_max_frames=FRAMES)
    family.keep_merged("whisper")
    sounds = {"short": chirps(0.6), "window": chirps(1.0), "long": chirps(3.3)}
    (family.folder / "sounds").mkdir(exist_ok=True)
    for name, samples in sounds.items():
        soundfile.write(family.folder / "sounds" / f"{name}.wav", samples, RATE)
    for name, (sound, flags, arguments) in RUNS.items():
        expected = transcript(model, tokenizer, sounds[sound], **arguments)
        words = [f"../sounds/{sound}.wav", *flags.split()]
        family.case(name, "transcribe", "whisper", words, expected)
    write_tones(family)
