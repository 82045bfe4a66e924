import json
import pickle
import wave

import numpy as np
import pytest

import tensorill
from support import Case, case_name, cases, family

pytestmark = pytest.mark.filterwarnings("ignore::tensorill.TruncationWarning")


def texts(case: Case, start: int) -> list[str]:
    """The arguments from there to the next flag."""
    rest = case.arguments[start:]
    return rest[: next(place for place, word in enumerate(rest) if word.startswith("--"))]


@pytest.mark.parametrize(
    "case", cases("tasks", "embed-cls") + cases("tasks", "embed-prompt"), ids=case_name
)
def test_embed(case: Case) -> None:
    embedder = tensorill.Embedder(
        case.folder / case.arguments[1],
        pooling=case.one("--pooling"),
        prompt_name=case.one("--prompt-name"),
    )
    case.check(pickle.loads(pickle.dumps(embedder)).embed(texts(case, 2)), case.expected)
    case.check(embedder.embed(texts(case, 2)[0]), case.expected[0])
    with pytest.warns(tensorill.TruncationWarning):
        embedder.embed("tide " * 1000)


def test_rerank() -> None:
    [case] = cases("tasks", "rerank-pairs")
    reranker = tensorill.Reranker(case.folder / case.arguments[1])
    scores = reranker.score(case.one("--query"), texts(case, 4))
    assert np.argsort(-scores).tolist() == case.expected["ranking"]


def test_generate() -> None:
    [plain], [chat] = (cases("tasks", f"generate-llama-{it}") for it in ["default-greedy", "chat"])
    generator = tensorill.Generator(family("tasks") / "models/llama", variant="default")
    prompt, messages = (
        plain.one("--prompt"),
        json.loads((chat.folder / "messages.json").read_text()),
    )
    pieces: list[str] = []
    answer = generator.generate(prompt, greedy=True, max_tokens=16, on_text=pieces.append)
    assert (answer.tokens, answer.text) == (plain.expected["tokens"], plain.expected["text"])
    assert "".join(pieces) == answer.text
    answers = generator.generate_all([messages, prompt], max_tokens=16)
    assert [it.tokens for it in answers] == [chat.expected["tokens"], answer.tokens]
    with pytest.raises(ZeroDivisionError):
        generator.generate(prompt, max_tokens=16, on_text=lambda _: 1 / 0)
    with pytest.raises(TypeError, match="max_new_tokens"):
        generator.generate(prompt, max_new_tokens=3)  # type: ignore[call-arg]


def test_a_chat_follows_changes_to_its_messages() -> None:
    [case] = cases("tasks", "generate-llama-chat")
    *history, question = json.loads((case.folder / "messages.json").read_text())
    chat = tensorill.Chat(tensorill.Generator(family("tasks") / "models/llama", variant="default"))
    chat.say("the tide", max_tokens=4)
    with pytest.raises(ZeroDivisionError):
        chat.say(question["content"], max_tokens=16, on_text=lambda _: 1 / 0)
    assert [it["role"] for it in chat.messages] == ["user", "assistant"]
    chat.messages[:] = history
    for each in [pickle.loads(pickle.dumps(chat)), chat]:
        assert each.say(question["content"], max_tokens=16).tokens == case.expected["tokens"]


def test_transcribe() -> None:
    [case] = cases("tasks", "transcribe-short")
    model, sound = (case.folder / name for name in case.arguments[1:3])
    whisper = tensorill.Transcriber(model)
    transcript = whisper.transcribe(sound, language="en")
    assert transcript.text == case.expected["text"]
    assert transcript.segments[0].end == case.expected["segments"][0]["end"]
    with wave.open(str(sound)) as file:
        samples = np.frombuffer(file.readframes(-1), np.int16).reshape(-1, file.getnchannels())
        rate = file.getframerate()
    assert whisper.transcribe(samples / 2**15, rate=rate, language="en") == transcript
    with pytest.raises(ValueError, match="floats"):
        whisper.transcribe(samples, rate=rate)
