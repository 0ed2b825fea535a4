"""Telling a reply's answer from the reasoning that came before it."""

from secgauge.providers.messages import storable


def split_reasoning(text: str | None, reasoning: str | None = None) -> tuple[str, str]:
    """The answer and the reasoning, so that a draft in think tags is not taken for the answer."""
    answer = (text or "").strip()
    # Some chat templates open the tag in the prompt, so that only its end is in the reply.
    closed = "</think>" in answer and not answer.startswith(("{", "```"))
    if closed or answer.startswith("<think>"):
        thought, _, answer = answer.removeprefix("<think>").partition("</think>")
        reasoning = (reasoning or "") + thought
    return storable(answer.strip()), storable((reasoning or "").strip())
