"""Cases for `generate`: each layout of export, each way to choose tokens, and chat templates."""

import json
import subprocess
import sys
from typing import Any

import torch
import transformers as hf
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors

from .common import STORY, Family, byte_level, randomised, saved

NEW_TOKENS = 16
PROMPTS = ["The tide was out", "Zoë", STORY[:90], "tea and toast, and 🐝", "The tide was in", "a"]
CHAT = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": " Where are the boats? "},
]
CHAT_TEMPLATE = (
    "{{ bos_token }}{% for m in messages %}<|turn|>{{ m.role }}\n{{ m.content }}{{ eos_token }}"
    "{% endfor %}{% if add_generation_prompt %}<|turn|>assistant\n{% endif %}"
)
TOOL_CHAT = [
    *CHAT,
    {"role": "assistant", "content": "", "tool_calls": [{"z": "<é>", "a": [1, 2.5, None, {}]}]},
]
TEMPLATES = [
    CHAT_TEMPLATE,
    (
        "{% for m in messages %}\n  {% if m.content %}\n{{ m.content.strip().upper() }}\n"
        "  {% else %}{% continue %}{% endif %}\n{{ loop.index0 }}<&>\n{% endfor %}\n"
    ),
    (
        "{% set ns = namespace(n=0) %}{% for m in messages[::-1] if m['role'] != 'system' %}"
        "{% set ns.n = ns.n + m.content.split(' ') | length %}{% endfor %}{{ ns.n }}"
        "{{ tools is none }}"
    ),
    (
        "{% set calls = messages[-1].tool_calls %}{{ calls | tojson }}{{ calls | tojson(indent=2) }}"
        "{{ calls | tojson(ensure_ascii=true, sort_keys=true, separators=[',', ':']) }}"
    ),
    (
        "{% for m in messages %}{%- generation -%} {{ m.role.startswith('s') }} {% endgeneration %}"
        "{{ m.get('name', 'nobody') }}{% endfor %}{{ strftime_now('%Y') | length }}"
    ),
]
# Each with our flags, and transformers' arguments.
SEARCHES: dict[str, tuple[str, dict[str, Any]]] = {
    "greedy": ("--greedy", {"num_beams": 1}),
    "penalty": ("--repetition-penalty 1.8", {"repetition_penalty": 1.8}),
    "ngrams": ("--no-repeat-ngram 2", {"no_repeat_ngram_size": 2}),
    "beams": ("--beams 4", {"num_beams": 4}),
    "short-beams": ("--beams 3 --length-penalty 0", {"num_beams": 3, "length_penalty": 0.0}),
    "long-beams": (
        "--beams 2 --length-penalty 2 --min-tokens 5 --repetition-penalty 1.3",
        {"num_beams": 2, "length_penalty": 2.0, "min_new_tokens": 5, "repetition_penalty": 1.3},
    ),
}


def llama() -> tuple[Any, Any]:
    inner = byte_level(["<s>", "</s>", "<|turn|>"])
    inner.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 0)])
    tokenizer = hf.PreTrainedTokenizerFast(
        tokenizer_object=inner, bos_token="<s>", eos_token="</s>", chat_template=CHAT_TEMPLATE
    )
    sizes = {"hidden_size": 32, "intermediate_size": 16, "max_position_embeddings": 2048}
    heads = {"num_hidden_layers": 2, "num_attention_heads": 2, "num_key_value_heads": 1}
    config = hf.LlamaConfig(vocab_size=300, bos_token_id=0, eos_token_id=1, **sizes, **heads)
    model = randomised(hf.LlamaForCausalLM(config), 1)
    # With many end tokens, answers and beams end at different lengths.
    model.generation_config.eos_token_id = [1, *range(40, 52)]
    return model, tokenizer


def gpt2() -> tuple[Any, Any]:
    """It has Llama 2's kind of tokenizer, which falls back on bytes and drops a first space."""
    pieces = ["</s>", *(f"<0x{byte:02X}>" for byte in range(256)), *"▁aet", "▁t", "▁te", "▁tea"]
    merges = [("▁", "t"), ("▁t", "e"), ("▁te", "a")]
    vocabulary = {piece: number for number, piece in enumerate(pieces)}
    inner = Tokenizer(models.BPE(vocabulary, merges, byte_fallback=True))
    inner.normalizer = normalizers.Sequence(
        [normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")]
    )
    steps = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()]
    inner.decoder = decoders.Sequence([*steps, decoders.Strip(" ", 1, 0)])
    sizes = {"n_embd": 8, "n_layer": 1, "n_head": 2, "n_positions": 128}
    config = hf.GPT2Config(vocab_size=len(pieces), bos_token_id=0, eos_token_id=0, **sizes)
    tokenizer = hf.PreTrainedTokenizerFast(tokenizer_object=inner, eos_token="</s>")
    return randomised(hf.GPT2LMHeadModel(config), 2), tokenizer


def t5() -> tuple[Any, Any]:
    pieces = sorted({*STORY.replace(" ", "▁"), *(f"▁{word}" for word in STORY.split()[:9])})
    scored = [(piece, -3.0) for piece in ["<pad>", "</s>", "<unk>", *pieces]]
    inner = Tokenizer(models.Unigram(scored, unk_id=2))
    inner.pre_tokenizer, inner.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
    inner.post_processor = processors.TemplateProcessing("$A </s>", special_tokens=[("</s>", 1)])
    special = {"pad_token": "<pad>", "eos_token": "</s>", "unk_token": "<unk>"}
    sizes = {"d_model": 16, "d_kv": 8, "d_ff": 16, "num_layers": 2, "num_heads": 2}
    config = hf.T5Config(
        vocab_size=len(scored), decoder_start_token_id=0, tie_word_embeddings=False, **sizes
    )
    tokenizer = hf.PreTrainedTokenizerFast(tokenizer_object=inner, **special)
    return randomised(hf.T5ForConditionalGeneration(config), 3), tokenizer


def bart() -> tuple[Any, Any]:
    """It has the settings of a summariser in its generation_config.json."""
    inner = byte_level(["<s>", "<pad>", "</s>"])
    inner.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    sizes = {"layers": 1, "attention_heads": 2, "ffn_dim": 8}
    both = {f"{side}_{key}": size for key, size in sizes.items() for side in ("encoder", "decoder")}
    config = hf.BartConfig(vocab_size=300, d_model=16, max_position_embeddings=96, **both)
    model = randomised(hf.BartForConditionalGeneration(config), 4)
    model.generation_config.update(
        num_beams=3,
        length_penalty=2.0,
        early_stopping=True,
        min_length=6,
        no_repeat_ngram_size=2,
        forced_bos_token_id=0,
        bad_words_ids=[[token] for token in range(100, 200)],
        _from_model_config=False,
    )
    return model, hf.PreTrainedTokenizerFast(tokenizer_object=inner, eos_token="</s>")


def export(family: Family, made: dict[str, tuple[Any, Any]]) -> None:
    family.export("llama", *made["llama"], "text-generation-with-past")
    family.export("gpt2", *made["gpt2"], "text-generation")
    for name in ("t5", "bart"):
        family.export(name, *made[name], "text2text-generation-with-past")
    family.keep_merged("bart")
    for part in ("decoder_model", "decoder_with_past_model"):
        if (graph := family.model("t5") / f"{part}.onnx").exists():
            graph.rename(graph.with_stem(f"{part}_split"))
    if not family.model("genai").exists():
        with saved(*made["llama"]) as source:
            builder = [sys.executable, "-m", "onnxruntime_genai.models.builder"]
            flags = ["-i", source, "-o", family.model("genai"), "-c", source / "cache"]
            more = ["-p", "fp32", "-e", "cpu", "--extra_options", "hf_token=false"]
            subprocess.run([*builder, *map(str, flags), *more], check=True)


def answer(model: Any, tokenizer: Any, prompt: Any, **search: Any) -> list[int]:
    is_chat = not isinstance(prompt, str)
    template = tokenizer.apply_chat_template
    ids = template(prompt, add_generation_prompt=True) if is_chat else tokenizer.encode(prompt)
    given = torch.tensor([ids])
    mask = torch.ones_like(given)
    tokens = model.generate(given, attention_mask=mask, max_new_tokens=NEW_TOKENS, **search)
    return list(tokens[0, 1 if model.config.is_encoder_decoder else len(ids) :].tolist())


def chances(model: Any, tokenizer: Any, **filters: Any) -> list[float]:
    """The probability that sampling gives each token as the first."""
    given = torch.tensor([tokenizer.encode(PROMPTS[0])])
    asked = {"max_new_tokens": 1, "output_scores": True, "return_dict_in_generate": True}
    scores = model.generate(given, do_sample=True, **asked, **filters).scores[0][0]
    return [round(chance, 5) for chance in scores.softmax(0).tolist()]


def write(family: Family) -> None:
    made = {make.__name__: make() for make in (llama, gpt2, t5, bart)}
    export(family, made)
    limit = ["--max-tokens", NEW_TOKENS]
    batches = []
    for folder, name, variant in [
        *((name, name, "default") for name in made),
        ("genai", "llama", "default"),
        ("t5", "t5", "split"),
    ]:
        model, tokenizer = made[name]
        for search, (flags, arguments) in SEARCHES.items():
            if name == "gpt2" and search not in ("greedy", "beams"):
                continue
            expected: dict[str, Any] = {"tokens": answer(model, tokenizer, PROMPTS[0], **arguments)}
            if name != "gpt2":
                expected["text"] = tokenizer.decode(expected["tokens"], skip_special_tokens=True)
            words = ["--variant", variant, "--prompt", PROMPTS[0], *flags.split(), *limit]
            family.case(f"{folder}-{variant}-{search}", "generate", folder, words, expected)
        for beams in (1, 3):
            tokens = [answer(model, tokenizer, prompt, num_beams=beams) for prompt in PROMPTS]
            batches.append({"model": folder, "variant": variant, "beams": beams, "tokens": tokens})

    model, tokenizer = made["llama"]
    for folder in ("llama", "genai"):
        family.save(f"generate-{folder}-chat/messages.json", CHAT)
        words = ["--messages", "messages.json", *limit]
        tokens_of_chat = answer(model, tokenizer, CHAT)
        family.case(f"{folder}-chat", "generate", folder, words, {"tokens": tokens_of_chat})
        words = ["--prompt", STORY * 12, *limit]
        tokens_of_long = answer(model, tokenizer, STORY * 12)
        family.case(f"{folder}-long", "generate", folder, words, {"tokens": tokens_of_long})

    def rendered(template: str) -> str:
        asked = {"chat_template": template, "add_generation_prompt": True, "tokenize": False}
        return str(tokenizer.apply_chat_template(TOOL_CHAT, **asked))

    filters: list[dict[str, Any]] = [
        {"temperature": 1.5, "top_k": 4},
        {"temperature": 0.7, "top_k": 0, "top_p": 0.8},
        {"top_k": 12, "top_p": 0.9, "min_p": 0.2},
    ]
    answers = {
        "prompts": PROMPTS,
        "max_tokens": NEW_TOKENS,
        "batches": batches,
        "sampling": [{**each, "chances": chances(model, tokenizer, **each)} for each in filters],
        "messages": json.dumps(TOOL_CHAT),
        "templates": [[template, rendered(template)] for template in TEMPLATES],
    }
    family.save("text.json", answers)
