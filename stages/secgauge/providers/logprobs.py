"""Reading the log probabilities that a server gives for each token."""

from secgauge.providers.messages import Json


def read_logprobs(tokens: list[Json] | None) -> list[dict[str, float]]:
    return [
        {each["token"]: each["logprob"] for each in [token, *(token.get("top_logprobs") or ())]}
        for token in tokens or ()
    ]
