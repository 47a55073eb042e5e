"""What no reader of a cost with `compact` may miss."""

from cachecast.core.quantities import counted, tokens_text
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
    if recording.is_summary is None:
        at = tokens_text(setup.compact.at)
        return [f"No conversation goes on past {at} tokens of history, so none is compacted."]
    calls = counted(int(recording.is_summary.sum()), "call")
    return [f"The cost includes {calls} to write summaries. {CATCH}"]
