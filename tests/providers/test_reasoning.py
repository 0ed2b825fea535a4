import pytest

from secgauge.providers.reasoning import split_reasoning

ANSWERS = ['{"severity": "high"}', "```python\nint(x)\n```"]
DRAFTS = [
    '{"severity": "draft"}',
    'A 5" draft:\n```python\neval(x)\n```',
    "draft, no `</think>` yet",
]


@pytest.mark.parametrize(
    "layout",
    [
        "<think>{draft}</think>{answer}",
        "<Thinking>\n{draft}\n</Thinking>\n\n{answer}",
        "<thought>{draft}</thought>{answer}",
        '<reasoning effort="low">{draft}</reasoning> {answer}',
        "[THINK]{draft}[/THINK]{answer}",
        "<seed:think>{draft}</seed:think>{answer}",
        "◁think▷{draft}◁/think▷{answer}",
        "<|START_THINKING|>{draft}<|END_THINKING|><|START_RESPONSE|>{answer}<|END_RESPONSE|>",
        "<|channel>thought\n{draft}<channel|>{answer}",
        "<|channel|>analysis<|message|>{draft}<|end|>"
        "<|start|>assistant<|channel|>final<|message|>{answer}<|return|>",
        "Here is my thought process: {draft} Here is my response: {answer}",
        "**Here's my thought process:**\n{draft}\n\n**Here's my response:**\n{answer}",
        "analysis{draft}assistantfinal{answer}",
        "<think>{draft}</think>\n<think>{draft}</think>{answer}",
        "<think><reasoning>a</reasoning>{draft}</think>{answer}",
        "{answer}\n<think>{draft}</think>",
        "{answer}\n<think>{draft}",
        "{draft}</think>{answer}",
        "{draft}\n[/THINK]\n{answer}",
    ],
)
def test_a_draft_is_set_apart(layout):
    for draft in DRAFTS:
        for answer in ANSWERS:
            text, reasoning = split_reasoning(layout.format(draft=draft, answer=answer))
            assert (text, "draft" in reasoning) == (answer, True)


@pytest.mark.parametrize("opening", ["<think>", "[THINK]", "<|channel|>analysis<|message|>"])
def test_reasoning_that_never_ends_leaves_no_answer(opening):
    assert split_reasoning(opening + ANSWERS[0])[0] == ""


@pytest.mark.parametrize(
    "answer",
    [
        '{"why": "it prints <think>a</think> and \\"[/THINK]\\""}',
        '{"why": "two\n</think>\nlines"}',
        'Here it is: {"tag": "</think>"}',
        "Like so:\n```xml\n<reasoning>\ntext\n</reasoning>\n```",
        "Use this:\n````python\n# ```\n# drop </think>\n````",
        "text = text.split('</think>')[-1]",
        'text = re.sub(r"<think>.*</think>", "", text)',
        "It strips `<think>` and `</think>`.",
        "The </think> tag is not escaped, nor is <thought> here.",
    ],
)
def test_an_answer_that_quotes_a_tag_is_left_whole(answer):
    assert split_reasoning(answer) == (answer, "")
    assert split_reasoning(f"<think>draft</think>{answer}") == (answer, "draft")
