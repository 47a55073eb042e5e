"""Learns the weights of text from the output of token_samples.py, and prints text_weights.json.

A fifth of the files is left out of the learning. Their errors go to standard error.
"""

import json
import sys
import zlib
from collections import defaultdict
from pathlib import Path

import numpy as np
from scipy import optimize, sparse

from cachecast.wire.tokens import text_features as layout
from cachecast.wire.tokens.text import UNITS_PER_TOKEN

TOKENIZERS = ("openai", "claude-before-4-7", "claude", "gemini")
# How many samples' worth of evidence it takes to move a weight halfway from its first guess.
CAUTION = 2.0
PER_LINE = 24


def first_guess():
    """Returns the weights that hold where the samples show nothing."""
    places = np.full((2 * layout.PLACES // layout.LONGEST_RUN, layout.LONGEST_RUN), 0.05)
    places[:, 0] = 0.3
    pairs = np.full(len(layout.SYMBOLS) ** 2, 0.4)
    # A character that a vocabulary lacks takes up to a token for each of its bytes.
    lengths = [2 + (lead >= 0xE0) + (lead >= 0xF0) for lead in layout.LEADS]
    blocks = np.repeat(lengths, layout.BLOCKS_PER_LEAD) - 1.0
    return np.concatenate([places.ravel(), pairs, blocks])


def feature_counts(samples):
    """Returns how often each feature occurs in each sample."""
    columns = [np.fromiter(layout.features(each["text"].encode()), np.int32) for each in samples]
    starts = np.cumsum([0, *map(len, columns)])
    counts = sparse.csr_array(
        (np.ones(starts[-1]), np.concatenate(columns), starts), (len(samples), layout.NOTHING + 1)
    )
    counts.sum_duplicates()
    return counts[:, : layout.NOTHING]


def learn(counts, tokens):
    """Returns the weights, none negative, that give these tokens with the least squared error."""
    trust = 50 / (tokens + 10)  # the variance of a count grows with it
    guess = first_guess()
    gram = (counts.T @ (counts * trust[:, np.newaxis])).tocsr()
    gram += CAUTION * sparse.eye_array(len(guess))
    target = counts.T @ (trust * tokens) + CAUTION * guess
    unit = gram.diagonal() ** -0.5  # the search is far quicker in these units

    def loss_and_slope(scaled):
        weights = scaled * unit
        product = gram @ weights
        return weights @ (product / 2 - target), (product - target) * unit

    found = optimize.minimize(
        loss_and_slope,
        guess / unit,
        jac=True,
        method="L-BFGS-B",
        bounds=optimize.Bounds(0, np.inf),
        options={"maxiter": 800, "ftol": 1e-13},
    )
    return np.round(found.x * unit * UNITS_PER_TOKEN).astype(int)


def is_left_out(sample):
    return zlib.crc32(f"{sample['kind']}/{sample['file']}".encode()) % 5 == 0


def report(tokenizer, samples, estimates):
    """Prints the errors of whole files that were left out, by their kind of text."""
    files = defaultdict(lambda: defaultdict(lambda: np.zeros(2)))
    for sample, estimate in zip(samples, estimates, strict=True):
        if is_left_out(sample):
            files[sample["kind"]][sample["file"]] += (estimate, sample[tokenizer])
    print(f"{tokenizer:20} files    bias  median     p90", file=sys.stderr)
    for kind, totals in files.items():
        errors = np.array([estimate / true - 1 for estimate, true in totals.values()])
        median, p90 = np.quantile(abs(errors), [0.5, 0.9])
        figures = f"{len(errors):5} {errors.mean():+7.1%} {median:7.1%} {p90:7.1%}"
        print(f"  {kind:18} {figures}", file=sys.stderr)


def as_json(weights):
    lines = [weights[at : at + PER_LINE] for at in range(0, len(weights), PER_LINE)]
    return "[\n" + ",\n".join(",".join(map(str, line)) for line in lines) + "\n]"


def main(file):
    samples = [json.loads(line) for line in file.read_text().splitlines()]
    counts = feature_counts(samples)
    kept = np.flatnonzero([not is_left_out(sample) for sample in samples])
    tables = []
    for tokenizer in TOKENIZERS:
        tokens = np.array([sample[tokenizer] for sample in samples], float)
        weights = learn(counts[kept], tokens[kept])
        report(tokenizer, samples, counts @ weights / UNITS_PER_TOKEN)
        tables.append(f'"{tokenizer}": {as_json(weights)}')
    print("{\n" + ",\n".join(tables) + "\n}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
