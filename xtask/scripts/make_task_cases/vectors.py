"""Cases for `embed`, against sentence-transformers, and for `rerank`."""

import json
import shutil
from typing import Any

import torch
import transformers as hf
from sentence_transformers import SentenceTransformer, models
from tokenizers.implementations import BertWordPieceTokenizer

from .common import STORY, Family, randomised, saved

QUERY = "Who mended the net?"
TEXTS = ["The tide was out.", "", STORY, " ZOË's tea — 毎日! ", "a net", STORY[:50]]
POOLINGS = ["cls", "max", "mean", "mean_sqrt_len_tokens", "weightedmean", "lasttoken"]


def bert(kind: Any, seed: int) -> tuple[Any, Any]:
    letters = [*"abcdefghijklmnopqrstuvwxyz"]
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "the", "and", "net", "tea", *".,?:"]
    pieces = [*words, *letters, *(f"##{letter}" for letter in letters)]
    inner = BertWordPieceTokenizer({piece: number for number, piece in enumerate(pieces)})
    tokenizer = hf.BertTokenizerFast(tokenizer_object=inner._tokenizer, model_max_length=48)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "max_position_embeddings": 64}
    heads = {"num_hidden_layers": 1, "num_attention_heads": 2, "num_labels": 1}
    return randomised(
        kind(hf.BertConfig(vocab_size=len(pieces), **sizes, **heads)), seed
    ), tokenizer


def write_embeddings(family: Family) -> None:
    model, tokenizer = bert(hf.BertModel, 6)
    family.export("bert", model, tokenizer, "feature-extraction")
    with saved(model, tokenizer) as source:
        plain = models.Transformer(str(source))
        for mode in POOLINGS:
            modules = [plain, models.Pooling(16, **pooling_flags(mode))]
            vectors = SentenceTransformer(modules=modules).encode(TEXTS)
            family.case(mode, "embed", "bert", [*TEXTS, "--pooling", mode], vectors)
        vectors = SentenceTransformer(str(source)).encode(TEXTS, normalize_embeddings=True)
        family.case("without-modules", "embed", "bert", [*TEXTS, "--normalize"], vectors)

        pooling = models.Pooling(16, pooling_mode_max_tokens=True, include_prompt=False)
        short = models.Transformer(str(source), max_seq_length=24)
        modules = [short, pooling, randomised(models.Dense(32, 6), 7), models.Normalize()]
        prompts = {"query": "the tea: ", "passage": "net: "}
        whole = SentenceTransformer(modules=modules, prompts=prompts, default_prompt_name="passage")
        folder = family.model("sentences")
        whole.save(str(folder), create_model_card=False)
    (folder / "model.safetensors").unlink()
    (folder / "onnx").mkdir(exist_ok=True)
    shutil.copy(family.model("bert") / "model.onnx", folder / "onnx")
    config = json.loads((folder / "config.json").read_bytes())
    family.save("models/sentences/config.json", config | {"_name_or_path": ""})
    family.case("modules", "embed", "sentences", TEXTS, whole.encode(TEXTS))
    vectors = whole.encode(TEXTS, prompt_name="query")
    family.case("prompt", "embed", "sentences", [*TEXTS, "--prompt-name", "query"], vectors)


def pooling_flags(mode: str) -> dict[str, bool]:
    flags = {"cls": "cls_token", "mean_sqrt_len_tokens": mode, "lasttoken": mode}
    return {
        "pooling_mode_mean_tokens": False,
        f"pooling_mode_{flags.get(mode, f'{mode}_tokens')}": True,
    }


def write(family: Family) -> None:
    write_embeddings(family)
    model, tokenizer = bert(hf.BertForSequenceClassification, 8)
    family.export("reranker", model, tokenizer, "text-classification")
    pairs = tokenizer(
        [QUERY] * len(TEXTS), TEXTS, truncation=True, padding=True, return_tensors="pt"
    )
    logits = model(**pairs).logits[:, 0]
    cut = sum(len(tokenizer.encode(QUERY, text)) > tokenizer.model_max_length for text in TEXTS)
    expected = {"ranking": torch.argsort(-logits).tolist(), "truncated": cut}
    family.case("pairs", "rerank", "reranker", ["--query", QUERY, *TEXTS], expected)
    family.save("rerank.json", {"query": QUERY, "texts": TEXTS, "logits": logits.tolist()})
