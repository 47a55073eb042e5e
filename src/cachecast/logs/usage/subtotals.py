"""Rows of a table that have just the tokens of other rows together, whatever they are called."""

import numpy as np

from cachecast.core.arrays import Ints, starts
from cachecast.logs.usage.columns import UsageColumns
from cachecast.logs.usage.normalise import ReportedUsage

# Two rows may add up to a third by chance.
_FEWEST_SUMMED = 3
_MOST_MODELS = 20


def rows_summed(columns: UsageColumns, reported: ReportedUsage) -> Ints:
    """Returns how many others each row sums: all, a block above it, or those of its model."""
    summed = np.zeros(columns.size, np.int64)
    rows = np.flatnonzero((reported.given_input > 0) & (reported.output > 0))
    if columns.has("span") or len(rows) <= _FEWEST_SUMMED:
        return summed
    inputs, outputs = reported.given_input[rows], reported.output[rows]
    summed[rows] = _summed_among(inputs, outputs)
    models = columns.model_keys[rows]
    distinct = np.unique(models)
    if not summed.any() and 1 < len(distinct) <= _MOST_MODELS:
        for model in distinct:
            own = np.flatnonzero(models == model)
            summed[rows[own]] = _summed_among(inputs[own], outputs[own])
    return summed


def _summed_among(inputs: Ints, outputs: Ints) -> Ints:
    """Returns how many rows each sums in both columns: all others, or those since the last sum."""
    summed = np.zeros(len(inputs), np.int64)
    if len(inputs) <= _FEWEST_SUMMED:
        return summed
    inputs_before, outputs_before = starts(inputs), starts(outputs)
    firsts = inputs_before.searchsorted(inputs_before - inputs)
    fits = inputs_before - inputs_before[firsts] == inputs
    fits &= outputs_before - outputs_before[firsts] == outputs
    next_block = 0
    for row in np.flatnonzero(fits).tolist():
        if firsts[row] == next_block and row - next_block >= _FEWEST_SUMMED:
            summed[row], next_block = row - next_block, row + 1
    summed[(2 * inputs == inputs.sum()) & (2 * outputs == outputs.sum())] = len(inputs) - 1
    return summed
