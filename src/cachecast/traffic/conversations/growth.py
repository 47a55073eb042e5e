"""How long a conversation's history is at each call, as it grows and is cut back.

An epoch is a stretch in which the history only grows. A call's `index` counts within its epoch.
"""

import numpy as np

from cachecast.core.arrays import Array, Columns, Ints, take
from cachecast.core.compiled import kernel
from cachecast.core.quantities import MOST_TOKENS
from cachecast.traffic.port import History

# Columns of a call's `history`, and of each earlier call that it lists.
INDEX, TOKENS, BLOCKS, REPLY = range(4)
_EPOCH, _KEPT, _SUMMARISED = 4, 5, 6
_NEVER = 1 << 40


def grown(
    calls: Columns, bounds: Ints, added: Ints, blocks: Ints, history: History
) -> tuple[Columns, Ints]:
    """The calls with their histories and any summary calls, and where each old row went."""
    rows, trim, compact = len(added), history.trim, history.compact
    limits = np.full(8, _NEVER)
    if trim and trim.keep:
        limits[:2] = trim.keep + trim.drop, trim.keep
    elif trim and trim.at:
        limits[2:4] = trim.at, trim.at if trim.to is None else trim.to
    if compact:
        summary = compact.to if compact.summary is None else compact.summary
        limits[4:] = compact.at, compact.cold_at or compact.at, compact.to, summary
    limits[2:] = limits[2:] * history.token_scale
    cold = calls["pause"] >= history.lifetime
    state = np.zeros((rows * (2 if compact else 1), 7), np.int32)
    sizes = added.copy()
    count = _grow(bounds, sizes, blocks, calls["output"], cold, limits, state)
    state, moved = state[:count], np.arange(rows + 1)
    if count > rows:
        summaries = np.flatnonzero(state[:, _SUMMARISED])
        copies = np.ones(rows, np.int64)
        copies[summaries - np.arange(len(summaries))] = 2
        calls = take(calls, np.repeat(np.arange(rows), copies))
        calls["output"][summaries], calls["pause"][summaries + 1] = state[summaries, REPLY], 0
        moved[1:] = copies.cumsum()
    final = np.zeros(count, np.bool_)
    final[moved[bounds[1:]] - 1] = True
    own = {"epoch": state[:, _EPOCH].copy(), "kept": state[:, _KEPT].copy(), "final": final}
    return calls | own | {"history": _listed(state, history)}, moved


def _listed(state: Array, history: History) -> Array:
    """For each call, itself and the earlier calls whose entries can matter to it.

    Those are the ones with a breakpoint and the one just before. Anything older was last used
    no later than that one, so it cannot be alive when that one is not.
    """
    index = state[:, INDEX]
    backs = [np.full_like(index, back) for back in range(history.depth + 1)]
    if history.stride:
        backs += [index % history.stride + n * history.stride for n in range(history.strides + 1)]
    back = np.stack(backs, axis=1)
    listed = np.ascontiguousarray(state[:, : REPLY + 1]).take(
        np.arange(len(state))[:, None] - back, axis=0, mode="clip"
    )
    listed[..., INDEX] = index[:, None] - back
    return np.asarray(listed)


@kernel
def _grow(
    bounds: Ints, sizes: Ints, blocks: Ints, replies: Ints, cold: Array, limits: Ints, state: Array
) -> int:
    """`sizes` come in as what each call adds, and have the reply before it added."""
    most_turns, keep_turns, most_tokens, keep_tokens = limits[0], limits[1], limits[2], limits[3]
    compact_at, cold_at, compact_to, summary = limits[4], limits[5], limits[6], limits[7]
    out = 0
    for conversation in range(len(bounds) - 1):
        first = oldest = bounds[conversation]
        tokens = held = index = epoch = 0
        for row in range(first, bounds[conversation + 1]):
            reply = replies[row - 1] if row > first else 0
            kept = 0
            full = tokens + reply + sizes[row] > (cold_at if cold[row] else compact_at)
            if full and row > first and tokens + reply > compact_to:
                asked = state[out]
                asked[INDEX], asked[TOKENS], asked[BLOCKS] = index, tokens + reply, held + 2
                asked[REPLY], asked[_EPOCH], asked[_SUMMARISED] = summary, epoch, 1
                out, index, epoch = out + 1, 0, epoch + 1
                tokens, held, reply, kept = compact_to, 1, 0, compact_to - summary
            sizes[row] += reply
            tokens, held = tokens + sizes[row], held + blocks[row]
            if row > oldest and (row - oldest + 1 >= most_turns or tokens > most_tokens):
                while oldest < row and (row - oldest + 1 > keep_turns or tokens > keep_tokens):
                    tokens, held, oldest = tokens - sizes[oldest], held - blocks[oldest], oldest + 1
                index, epoch, kept = 0, epoch + 1, tokens - sizes[row]
            call = state[out]
            call[INDEX], call[TOKENS] = index, min(tokens, 5 * MOST_TOKENS)
            call[BLOCKS], call[REPLY] = held, replies[row]
            call[_EPOCH], call[_KEPT] = epoch, min(kept, 5 * MOST_TOKENS)
            out, index = out + 1, index + 1
    return out
