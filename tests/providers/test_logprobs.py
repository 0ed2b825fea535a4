import math

import pytest

from secgauge.providers.kinds import command
from secgauge.providers.logprobs import read_logprobs


def chances(chosen, *top):
    listed = [{"token": token, "logprob": logprob} for token, logprob in top]
    (found,) = read_logprobs([{"token": chosen[0], "logprob": chosen[1], "top_logprobs": listed}])
    return {token: round(math.exp(logprob), 6) for token, logprob in found.items()}


def test_tokens_with_one_text_add_up_and_the_chosen_one_counts_once():
    yes, no, rare_yes = ("Yes", math.log(0.6)), ("No", math.log(0.3)), ("Yes", math.log(0.05))
    for chosen in (yes, no, rare_yes):
        assert chances(chosen, yes, no, rare_yes) == {"Yes": 0.65, "No": 0.3}
    assert chances(rare_yes, yes, no) == {"Yes": 0.65, "No": 0.3}


@pytest.mark.parametrize("nothing", [None, -9999, -math.inf])
def test_ways_to_write_no_chance_and_a_rounded_certainty(nothing):
    assert chances(("Yes", 1e-7), ("Yes", 1e-7), ("No", nothing)) == {"Yes": 1, "No": 0}


@pytest.mark.parametrize("value", [math.nan, math.inf, 0.8, "-1", -0.1])
def test_values_that_are_no_log_probabilities_are_a_failure(value):
    with pytest.raises(ValueError, match="set `logprobs` to false"):
        chances(("Yes", -0.1), ("Yes", -0.1), ("No", value))
    with pytest.raises(ValueError, match="logprobs are invalid"):
        command.read({"text": "Yes", "logprobs": [{"Yes": -0.1, "No": value}]})


def test_the_chosen_token_needs_a_value():
    with pytest.raises(ValueError, match="the chosen token"):
        chances(("Yes", None), ("Yes", None), ("No", -3))
