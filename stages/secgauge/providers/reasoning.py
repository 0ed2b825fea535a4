"""Telling a reply's answer from the reasoning that the model wrote around it."""

import re

from secgauge.providers.messages import storable

_NAMES = ("think", "thinking", "thoughts?", "reasoning", "reflection", "scratchpad")

# Each kind of block, as the patterns that open and close it.
_BLOCKS = [
    *((rf"<(?:\w+:)?{name}(?: [^<>\n]*)?>", rf"</(?:\w+:)?{name} ?>") for name in _NAMES),
    (r"\[(?:think|thinking|thought|reasoning)\]", r"\[/(?:think|thinking|thought|reasoning)\]"),
    (r"◁think▷", r"◁/think▷"),
    (r"<\|(?:start_thinking|begin_of_thought)\|>", r"<\|(?:end_thinking|end_of_thought)\|>"),
    (r"<\|channel>thought", r"<channel\|>"),
    # The harmony format. A server that drops its special tokens leaves `assistantfinal`.
    (
        r"<\|channel\|>(?:analysis|commentary)",
        r"<\|channel\|>final(?: ?<\|constrain\|>\w+)?<\|message\|>|assistantfinal",
    ),
]
_CLOSING = {
    f"open_{number}": re.compile(closing, re.IGNORECASE)
    for number, (_, closing) in enumerate(_BLOCKS)
}

# Granite marks the two parts with plain words, which count only together.
_IN_WORDS = re.compile(
    r"\W*here(?: is|'s) my thought process:(.*?)here(?: is|'s) my response:\**",
    re.IGNORECASE | re.DOTALL,
)

# Fenced code, inline code and strings, in which a tag is part of the answer.
_QUOTED = (
    r"(?P<fence>`{3,4}|~{3})(?:(?!(?P=fence)).)*+(?P=fence)(?!\w)"
    r'|: ?"(?:[^"\\]|\\.)*+"(?!\w)'
    r"""|(?<![\w\\`])[rfb]?(?P<quote>["'`])(?:(?!(?P=quote))[^\\\n]|\\.)++(?P=quote)(?![\w`])"""
)
_AROUND_ANSWER = (
    r"<\|start\|>assistant|<\|(?:end|return|(?:start|end)_response|(?:begin|end)_of_solution)\|>"
)
_TOKEN = re.compile(
    "|".join(
        [
            f"(?P<quoted>{_QUOTED})",
            *(f"(?P<open_{number}>{opening})" for number, (opening, _) in enumerate(_BLOCKS)),
            f"(?P<close>{'|'.join(closing for _, closing in _BLOCKS)})",
            f"(?P<wrapper>{_AROUND_ANSWER})",
        ]
    ),
    re.IGNORECASE | re.DOTALL,
)


def split_reasoning(text: str | None, reasoning: str | None = None) -> tuple[str, str]:
    """The answer and the reasoning, so that a draft in reasoning tags is not taken for the answer.

    `reasoning` is what the server has already set apart.
    """
    text = (text or "").strip()
    answer: list[str] = []
    thoughts = [reasoning or ""]
    if in_words := _IN_WORDS.match(text):
        thoughts.append(in_words[1])
        text = text[in_words.end() :].strip()
    never_closed: set[str] = set()
    taken = position = 0
    while token := _TOKEN.search(text, position):
        kind, position = str(token.lastgroup), token.end()
        if kind == "quoted" or (kind == "close" and _is_mentioned(token)):
            continue
        if kind in _CLOSING:
            closing = None if kind in never_closed else _closing_tag(kind, text, position)
            starts_line = token.start() == taken or text[token.start() - 1] == "\n"
            if closing is None and not starts_line:
                never_closed.add(kind)
                continue
            position = closing.end() if closing else len(text)
            thoughts.append(text[token.end() : closing.start() if closing else None])
        answer.append(text[taken : token.start()])
        if kind == "close":
            # Some chat templates open the tag in the prompt, so that only its end is in the reply.
            thoughts += answer
            answer = []
        taken = position
    answer.append(text[taken:])
    return _joined(answer), _joined(thoughts)


def _closing_tag(kind: str, text: str, start: int) -> re.Match[str] | None:
    tags = _CLOSING[kind].finditer(text, start)
    return next((tag for tag in tags if not _is_in_quotes(tag)), None)


def _is_in_quotes(tag: re.Match[str]) -> bool:
    before, after = _neighbours(tag)
    return before[-1:] == after[:1] and after[:1] in ("`", '"', "'") and after != "``"


def _is_mentioned(tag: re.Match[str]) -> bool:
    """Whether the tag is a word of a sentence, as in "strip the </think> tag"."""
    before, after = _neighbours(tag)
    return before.endswith(" ") and bool(re.match(r" [a-z]|[.,]", after))


def _neighbours(tag: re.Match[str]) -> tuple[str, str]:
    """The two characters on each side."""
    start, end = tag.span()
    return tag.string[max(0, start - 2) : start], tag.string[end : end + 2]


def _joined(parts: list[str]) -> str:
    return storable("\n".join(part for part in parts if part.strip()).strip())
