"""What the screen says of the change from an earlier result."""

from cachecast.core.money import money
from cachecast.core.quantities import counted, figure
from cachecast.report.stories.bodies import miss_words
from cachecast.report.story import Story
from cachecast.report.words import NEGLIGIBLE_SHARE, paragraph, percent
from cachecast.studies.results.against import own_requests
from cachecast.studies.results.findings import Findings, Row, same_work

# From this factor on, "6.9 times dearer" reads better than "590% dearer".
_IN_TIMES = 2
# The cost with no cache is worth a word if it has changed by this share.
_OTHER_PRICES = 0.05


def led_by_change(story: Story, findings: Findings, subject: str = "the traffic") -> Story:
    """Returns the story with any change from an earlier result as its answer."""
    if change := _change_sentences(findings, subject):
        story.parts.insert(0, story.answer)
        story.answer = change
    return story


def _change_sentences(findings: Findings, subject: str) -> str | None:
    """Returns how much dearer or cheaper the baseline is and why, if it is held against another."""
    before = findings.against
    if before is None or findings.baseline["cost"] is None:
        return None
    row = findings.baseline
    if row["cost_change"] is None:
        return _unknown_change(row, before)
    if before["unpriced_requests"]:
        subject = "the requests that have a price"
    costs = f"That is {money(row['cost'])}, against {money(before['cost'])} in {before['file']}."
    if abs(row["cost_change"]) < NEGLIGIBLE_SHARE:
        verdict = f"This change leaves the cost of {subject} as it was."
    else:
        verdict = f"This change makes {subject} {_dearer(row['cost_change'])}{_why(row, before)}."
    return paragraph(verdict, costs, _other_work(row, before))


def _unknown_change(row: Row, before: Row) -> str:
    now, then = row.get("unpriced_requests") or 0, before["unpriced_requests"] or 0
    return (
        f"The change in cost is not known, since there is no price for {counted(now, 'request')} "
        f"now, and for {then:,.0f} in {before['file']}. The others cost {money(row['cost'])} now, "
        f"and {money(before['cost'])} there."
    )


def _dearer(change: float) -> str:
    if 1 + change >= _IN_TIMES:
        return f"{figure(1 + change, 2)} times dearer"
    return f"{percent(abs(change), 0)} {'dearer' if change > 0 else 'cheaper'}"


def _why(row: Row, before: Row) -> str:
    per_request = row["cost_per_request_change"]
    # Misses grow with the requests too, and are then not the reason.
    is_by_count = per_request is not None and per_request / row["cost_change"] < 0.5 / _scale(row)
    if before["miss"] is None or is_by_count:
        return ""
    if row["cost_change"] > 0:
        return f": {miss_words(before['miss'])}"
    return f", with less lost to {miss_words(before['miss'] | {'first_sent_by': None})}"


def _scale(row: Row) -> float:
    """Returns how many times as many requests there are as before, or 1 if there are fewer."""
    return float(max((1 + row["cost_change"]) / (1 + row["cost_per_request_change"]), 1))


def _other_work(row: Row, before: Row) -> str | None:
    """Returns sentences on what differs beside caching: the requests, the model or the prices."""
    sentences: list[str | None] = []
    requests, requests_before = own_requests(row), own_requests(before)
    is_same = same_work({"requests": requests}, {"requests": requests_before})
    if row["cost_per_request_change"] is not None and not is_same:
        each = row["cost_per_request_change"]
        cost = "costs the same" if abs(each) < NEGLIGIBLE_SHARE else f"is {_dearer(each)}"
        sentences.append(
            f"It has {counted(round(requests), 'request')} in place of "
            f"{requests_before:,.0f}, and each {cost}."
        )
        if row.get("summary_requests") or before["summary_requests"]:
            sentences.append("Calls to write summaries count in the cost, and not as requests.")
    if before["model"] and set(before["model"].split(", ")) != set(row["model"].split(", ")):
        sentences.append(f"The model was {before['model']}.")
    elif is_same:
        sentences.append(_change_without_cache(row, before))
    return paragraph(*sentences)


def _change_without_cache(row: Row, before: Row) -> str | None:
    if not (row["cost_without_cache"] and before["cost_without_cache"]):
        return None
    change = row["cost_without_cache"] / before["cost_without_cache"] - 1
    if abs(change) < _OTHER_PRICES:
        return None
    return f"With no cache it would be {_dearer(change)}, so the prices or the lengths differ."
