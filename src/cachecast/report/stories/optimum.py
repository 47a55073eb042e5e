"""What the screen says of the cheapest configuration."""

from cachecast.core.quantities import figure, rate_text
from cachecast.report.stories.run import comparison_table, title
from cachecast.report.story import Story, Table
from cachecast.report.words import money, per_period, percent
from cachecast.studies.optimize.study import SAME_PROMPT, Optimum
from cachecast.studies.results.findings import Row


def _range(holds: Row) -> str:
    def end(name: str) -> str:
        return (
            rate_text(holds[name])
            if name in holds
            else f"{figure(holds[f'{name}_factor'])} times the rate"
        )

    low = f"{end('from')}{' or less' * holds['open_below']}"
    high = f"{end('to')}{' or more' * holds['open_above']}"
    return f"The advice holds from {low} to {high}."


def optimum_story(optimum: Optimum) -> Story:
    best, baseline, period = optimum.rows[0], optimum.baseline, per_period(optimum.period)
    saved = baseline["cost"] - best["cost"]
    answer = f"Change nothing: nothing tried costs less than {money(best['cost'])}{period}."
    if optimum.steps:
        count = "One step saves" if len(optimum.steps) == 1 else f"{len(optimum.steps)} steps save"
        answer = f"{count} {percent(saved / baseline['cost'], 0)}: {money(saved)}{period}."
    story = Story(title(optimum, baseline), answer)
    if optimum.steps:
        lines = [
            [f"{n}.", step["change"], money(step["saves"])]
            for n, step in enumerate(optimum.steps, 1)
        ]
        story.evidence.append(Table(["", "step", "saves"], lines, (0, 1)))
    story.evidence.append(comparison_table(optimum.rows, baseline, optimum.period))
    if optimum.changes_content:
        same = (row["changes"] for row in optimum.rows if row["variant"] == SAME_PROMPT)
        kept = next(
            (f"To keep the {SAME_PROMPT}: {' '.join(steps)}" for steps in same),
            "Without them, nothing tried saves money.",
        )
        story.evidence.append(f"Reordering and padding change what the model reads. {kept}")
    bound = f"Lower bound, with every repeated token read: {money(optimum.lower_bound)}."
    story.evidence.append(f"{bound} {_range(optimum.holds)}" if optimum.holds else bound)
    if optimum.request_fields:
        lines = [[field["on"], field["field"]] for field in optimum.request_fields]
        story.evidence.append(Table(["on", "send"], lines, (0, 1)))
    return story
