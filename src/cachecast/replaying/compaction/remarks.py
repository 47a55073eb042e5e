"""What no reader of a cost with `compact` may miss."""

from cachecast.core.quantities import counted, tokens_text
from cachecast.replaying.compaction.cuts import lengths_in
from cachecast.replaying.recording import Recording
from cachecast.scenario.schema import LogSetup

CATCH = (
    "Compacting changes what the model reads. Each conversation is assumed to go on as it did, "
    "with no files read again and no extra turns."
)
ASSUMPTIONS = (
    "Assumed for `compact`: a summary replaces all that follows the prefix which conversations "
    "share, and takes no time to write. Where the log shows no shared prefix, each conversation "
    "keeps as much as its shortest prompt. The log's own compactions stay."
)


def on_compaction(recording: Recording, setup: LogSetup) -> list[str]:
    """Returns the caveats on `compact`, if it is set, given the recording that it has made."""
    if setup.compact is None:
        return []
    kept = _on_long_beginnings(recording, setup.compact.at)
    if recording.is_summary is not None:
        calls = counted(int(recording.is_summary.sum()), "call")
        return [f"The cost includes {calls} to write summaries. {CATCH}", *kept]
    if kept:
        return ["Nothing is compacted.", *kept]
    at = tokens_text(setup.compact.at)
    return [f"No conversation goes on past {at} tokens of history, so none is compacted."]


def _on_long_beginnings(recording: Recording, at: int) -> list[str]:
    """Returns a sentence if prompts stay over the threshold for their large fixed part."""
    lengths = lengths_in(recording)
    is_over = lengths.may_be_cut & (lengths.extent > at)
    # Where nothing is compacted, even a small fixed part may be the reason.
    if recording.is_summary is not None:
        is_over &= lengths.fixed > at
    if not is_over.any():
        return []
    fixed = int(lengths.fixed[is_over].max())
    return [
        f"Some prompts pass {tokens_text(at)} tokens, but up to {fixed:,} of those were there from "
        "the start. They are kept and do not count as history, since usage cannot tell a resumed "
        "history from a system prompt. If a conversation was resumed, add the log of its beginning."
    ]
