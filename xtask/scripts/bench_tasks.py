"""Time a peer on a whole task, and print one line of JSON as `tensorill ... --bench` does.

export   makes FOLDER, whose name is one of make_exported_models.py's exports
genai    ONNX Runtime GenAI, on a FOLDER that its builder made
llama    llama.cpp, built in FOLDER, on the same model in Q4_0
whisper  ONNX Runtime, on the Whisper and the speech.wav in FOLDER

Runs in the environment of requirements-hub.txt. The memory leaves out Python and the libraries.
"""

import argparse
import json
import resource
import statistics
import subprocess
import sys
import time
import wave
from pathlib import Path
from typing import Any

import numpy as np

Figures = dict[str, Any]

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
ROUNDS = 3


def peak_rss_mb() -> float:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 2**20


def export(options: argparse.Namespace) -> Figures:
    from make_exported_models import exported

    return {"folder": str(exported(options.folder.parent, options.folder.name))}


def genai(options: argparse.Namespace) -> Figures:
    import onnxruntime_genai as library

    import_rss_mb = peak_rss_mb()
    config = library.Config(str(options.folder))
    threads = {"session_options": {"intra_op_num_threads": options.threads}}
    config.overlay(json.dumps({"model": {"decoder": threads}}))
    model = library.Model(config)

    def generate() -> tuple[float, float]:
        length = options.prompt_tokens + options.max_tokens + 2
        settings = library.GeneratorParams(model)
        settings.set_search_options(max_length=length, min_length=length, do_sample=False)
        generator = library.Generator(model, settings)
        marks = [time.perf_counter()]
        generator.append_tokens(np.arange(100, 100 + options.prompt_tokens, dtype=np.int32))
        for _ in range(1 + options.max_tokens):
            generator.generate_next_token()
            marks.append(time.perf_counter())
        first, *rest = 1000 * np.diff(marks)
        return float(first), float(statistics.median(rest))

    _, *rounds = (generate() for _ in range(1 + ROUNDS))
    prompt_ms, median_ms = (statistics.median(column) for column in zip(*rounds, strict=True))
    return {
        "peer": "ONNX Runtime GenAI",
        "version": library.__version__,
        "prompt_ms": prompt_ms,
        "median_ms": median_ms,
        "peak_rss_mb": peak_rss_mb() - import_rss_mb,
    }


def write_gguf(path: Path) -> None:
    """It serves only for timing: it has no vocabulary, and its heads are not reordered."""
    import gguf
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file

    config = json.loads(Path(hf_hub_download(SMOLLM2, "config.json")).read_bytes())
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_vocab_size(config["vocab_size"])
    writer.add_tokenizer_model("none")
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, tensor in load_file(hf_hub_download(SMOLLM2, "model.safetensors")).items():
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), tensor.float().numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def llama(options: argparse.Namespace) -> Figures:
    model = options.folder / "smollm2-q4_0.gguf"
    if not model.exists():
        wide = model.with_name("smollm2-f32.gguf")
        write_gguf(wide)
        quantize = [options.folder / "bin/llama-quantize", "--pure", wide, model, "Q4_0"]
        subprocess.run(quantize, check=True, capture_output=True)
        wide.unlink()

    def fastest(flags: str) -> Any:
        """The faster of its two ways to compute attention."""
        command = [options.folder / "bin/llama-bench", "-m", model]
        command += f"-t {options.threads} -r {ROUNDS} -fa 0,1 -o json {flags}".split()
        rows = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
        return min(rows, key=lambda row: row["avg_ns"])

    prompt = fastest(f"-p {options.prompt_tokens} -n 0")
    tokens = fastest(f"-p 0 -n {options.max_tokens} -d {options.prompt_tokens}")
    return {
        "peer": "llama.cpp",
        "version": prompt["build_commit"],
        "prompt_ms": prompt["avg_ns"] / 1e6,
        "median_ms": tokens["avg_ns"] / 1e6 / options.max_tokens,
    }


def whisper(options: argparse.Namespace) -> Figures:
    """A bare greedy loop, with none of Optimum's cost around the runs."""
    import onnxruntime
    import torch
    from transformers import WhisperProcessor

    torch.set_num_threads(options.threads)
    processor = WhisperProcessor.from_pretrained(options.folder)
    config = json.loads((options.folder / "generation_config.json").read_bytes())
    with wave.open(str(options.folder / "speech.wav")) as file:
        samples = np.frombuffer(file.readframes(file.getnframes()), "<i2") / np.float32(32768)
    import_rss_mb = peak_rss_mb()
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads, settings.log_severity_level = options.threads, 3
    # Each session has threads of its own, which must not spin while the other works.
    settings.add_session_config_entry("session.force_spinning_stop", "1")
    encoder, decoder = (
        onnxruntime.InferenceSession(options.folder / f"{part}.onnx", settings)
        for part in ("encoder_model", "decoder_model_merged")
    )
    pasts = [out.name.replace("present", "past_key_values") for out in decoder.get_outputs()[1:]]
    start = [config["decoder_start_token_id"], config["lang_to_id"]["<|en|>"]]
    start += [config["task_to_id"]["transcribe"], config["no_timestamps_token_id"]]

    def transcribe() -> str:
        features = processor(samples, sampling_rate=16_000, return_tensors="np").input_features
        feeds = {name: np.zeros((1, 6, 0, 64), np.float32) for name in pasts}
        (feeds["encoder_hidden_states"],) = encoder.run(None, {"input_features": features})
        tokens: list[int] = []
        while tokens[-1:] != [config["eos_token_id"]] and len(start + tokens) < 448:
            step = {"input_ids": [tokens[-1:] or start], "use_cache_branch": [bool(tokens)]}
            logits, *caches = decoder.run(None, feeds | {k: np.array(v) for k, v in step.items()})
            for name, cache in zip(pasts, caches, strict=True):
                if not tokens or ".decoder." in name:
                    feeds[name] = cache
            first = [] if tokens else config["begin_suppress_tokens"]
            logits[0, -1, config["suppress_tokens"] + first] = -np.inf
            tokens.append(int(logits[0, -1].argmax()))
        asked = {"skip_special_tokens": True, "clean_up_tokenization_spaces": False}
        return str(processor.decode(tokens, **asked)).strip()

    text, marks = transcribe(), [time.perf_counter()]
    for _ in range(5):
        transcribe()
        marks.append(time.perf_counter())
    return {
        "peer": "onnxruntime",
        "version": onnxruntime.__version__,
        "median_ms": 1000 * float(np.median(np.diff(marks))),
        "peak_rss_mb": peak_rss_mb() - import_rss_mb,
        "text": text,
    }


def main() -> None:
    jobs = {job.__name__: job for job in (export, genai, llama, whisper)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("job", choices=jobs)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    for flag, usual in (("--threads", 1), ("--prompt-tokens", 32), ("--max-tokens", 32)):
        parser.add_argument(flag, type=int, default=usual)
    options = parser.parse_args()
    print(json.dumps(jobs[options.job](options)))


if __name__ == "__main__":
    main()
