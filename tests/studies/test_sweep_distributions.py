"""A sweep over a quantity that the scenario draws at random."""

from support import scenario

import cachecast

RANDOM_REPLIES = scenario(output_tokens={"exponential": 100}, replications=2)


def answer(vary):
    return " ".join(cachecast.sweep(RANDOM_REPLIES, vary).to_text().split())


def test_the_answer_says_that_numbers_replace_the_distribution_and_how_to_keep_it():
    assert "To keep it random, vary output_tokens.exponential." in answer("output_tokens=100,200")
    assert "fixed here" not in answer("output_tokens.exponential=100,200")
