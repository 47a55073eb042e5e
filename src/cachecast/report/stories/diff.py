"""What the screen says of two request bodies."""

from cachecast.report.story import Story, Table
from cachecast.report.words import money
from cachecast.studies.results.findings import Findings

_AGREEING = {
    "identical": "The two prompts are the same.",
    "appended": "The second prompt only adds to the first.",
    "shortened": "The second prompt is the start of the first.",
}
_KINDS = {"timestamp": "a timestamp", "id": "an id", "setting": "a setting", "model": "the model"}


def diff_story(findings: Findings) -> Story:
    (row,) = findings.rows
    about = "about " if row["estimated"] else ""
    where = (
        _AGREEING.get(row["kind"])
        or f"They first differ at {row['path']}: {_KINDS.get(row['kind'], row['kind'])}."
    )
    loss = f"That loses {about}{row['lost_tokens']:,} tokens, {money(row['cost'])} a request."
    story = Story(
        f"{row['model']}, a prompt of {about}{row['tokens']:,} tokens",
        f"{where} {loss if row['lost_tokens'] else 'Nothing that was cached is lost.'}",
    )
    if row["path"]:
        story.evidence.append(
            Table(
                ["request", "excerpt"], [["first", row["before"]], ["second", row["after"]]], (0, 1)
            )
        )
    if row["breakpoints"]:
        lines = [
            [mark["path"], f"{mark['tokens']:,}", mark["status"]] for mark in row["breakpoints"]
        ]
        story.evidence.append(Table(["breakpoint", "tokens", "status"], lines, (0, 2)))
    shared = f"They share {about}{row['shared_tokens']:,} tokens"
    reads = f"the second reads {row['read_tokens']:,}"
    story.evidence.append(f"{shared}, and {reads}. {row['advice']}".strip())
    return story
