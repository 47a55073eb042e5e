"""The bill of each choice, and its parts: by workload, by group and by cause of misses."""

from dataclasses import replace

from cachecast.core.money import money
from cachecast.report.charts import style
from cachecast.report.charts.bars import Bar, bar_chart, cost_bar, reading_aid
from cachecast.report.charts.style import Figure
from cachecast.report.stories.misses import cost_by_cause
from cachecast.report.stories.trade_offs import MARK
from cachecast.report.story import Section
from cachecast.report.variants import cached_variants
from cachecast.report.words import amount, name_words, paragraph, per_period
from cachecast.scenario.schema import NO_CACHE
from cachecast.studies.compare.findings import Compared
from cachecast.studies.replay import Replay
from cachecast.studies.results.findings import Findings, Row, same_work
from cachecast.studies.sweep.findings import Sweep

_MOST_BARS = 10
_MOST_BARS_OF_SWEEP = 24
# Misses that cost less than this share of the bill are not worth a bar.
_WORTH_DRAWING = 0.005
_CAUSE_WORDS = {
    "too_short": "under the minimum length",
    "changed": "the text differed from what was cached",
    "unmarked": "repeated text had no breakpoint",
    "lookback": "cached too many blocks back",
    "race": "still being written by another request",
    "routed": "sent to another cache",
    "evicted": "dropped by chance",
    "expired": "idle for longer than its lifetime",
}


def bill_figure(findings: Findings) -> Figure:
    """Returns a bar for each variant, each trade-off and no cache, with the cheapest first."""
    baseline = findings.baseline
    rows = sorted(cached_variants(findings.totals), key=lambda row: row["cost"])
    shown = [row for rank, row in enumerate(rows) if rank < _MOST_BARS or row is baseline]
    bars = [cost_bar(row["variant"], row, _remark(row, findings)) for row in shown]
    for row in findings.trade_offs:
        bar = cost_bar(f"{row['variant']} {MARK}", row, note="has a catch")
        bars.append(replace(bar, is_pale=True))
    if isinstance(findings, Replay) and findings.method in ("policy", "prediction"):
        label = "as billed, in part" if baseline["unbilled_requests"] else "as billed"
        bars.append(Bar(label, baseline["billed_cost"]))
    bars.append(Bar(NO_CACHE, baseline["cost_without_cache"]))
    bars.sort(key=lambda bar: bar.value)
    left_out = _left_out(len(rows) - len(shown), "dearer")
    subject = "each choice" if len(rows) > 1 else "this"
    return _figure(f"What {subject} costs{per_period(findings.period)}", bars, left_out)


def _remark(row: Row, findings: Findings) -> str:
    """Returns what sets a row apart that its name does not say, such as doing less work."""
    if row is findings.baseline:
        is_changed = isinstance(findings, Replay) and findings.method == "policy"
        return "with your changes" if is_changed else ""
    if same_work(row, findings.baseline):
        return ""
    return f"for {amount(row['requests'])} requests"


def models_figure(found: Compared) -> Figure:
    """Returns a bar for each model at its best and one for today, with the cheapest first."""
    bars = [cost_bar(row["variant"], row) for row in found.rows]
    if found.today:
        bars.append(cost_bar(f"now: {found.today['model']}, with no change", found.today))
    bars.sort(key=lambda bar: bar.value)
    title = f"What each model costs{per_period(found.period)}"
    return _figure(title, bars, "Each model is priced after the steps that are best on it.")


def choices_figure(sweep: Sweep) -> Figure:
    """Returns the variants' bars at each value of an axis that has no order, such as models."""
    axis = sweep.axes[0]
    is_crowded = len(sweep.rows) > _MOST_BARS_OF_SWEEP
    groups = []
    for value in axis.values:
        rows = [row for row, place in sweep.placed_rows if place == (value,)]
        if is_crowded:
            cheapest = min(rows, key=lambda row: row["cost"])
            rows = [row for row in rows if row is rows[0] or row is cheapest]
        # As a bar, no cache would flatten the others at every value.
        aside = f"{NO_CACHE}: {money(rows[0]['cost_without_cache'])}"
        bars = [cost_bar(axis.text(value), row, _note(row, len(sweep.variants))) for row in rows]
        groups.append([replace(bar, aside=aside) for bar in bars])
    groups.sort(key=lambda group: min(bar.value for bar in group))
    remark = "Only the baseline and the cheapest variant are drawn." if is_crowded else None
    title = f"Cost{per_period(sweep.period)} by {axis.key}, the cheapest first"
    return _figure(title, [bar for group in groups for bar in group], remark)


def workloads_figure(findings: Findings, totals: list[Row]) -> Figure | None:
    """Returns each workload's part of these rows, or None if there is only one workload."""
    variants = [row["variant"] for row in totals]
    rows = [row for row in findings.workloads if row["variant"] in variants]
    if not rows:
        return None
    rows.sort(key=lambda row: (variants.index(row["variant"]), -row["cost"]))
    names = list(dict.fromkeys(row["workload"] for row in rows))
    bars = [
        cost_bar(name, row, _note(row, len(totals)))
        for name in names[:_MOST_BARS]
        for row in rows
        if row["workload"] == name
    ]
    title = f"What each workload costs{per_period(findings.period)}{_whose(totals)}"
    return _figure(title, bars, _left_out(len(names) - _MOST_BARS, "cheaper"), Section.WORKLOADS)


def groups_figure(rows: list[Row], column: str, title: str) -> Figure | None:
    """Returns a bar for each group that this column names, or None if there are not several."""
    rows = [row for row in rows if row["cost"]]
    if len(rows) < 2:
        return None
    left_out = _left_out(len(rows) - _MOST_BARS, "cheaper")
    if left_out:
        rows = sorted(rows, key=lambda row: row["cost"], reverse=True)[:_MOST_BARS]
    bars = [cost_bar(str(row[column]), row) for row in rows]
    return _figure(title, bars, left_out, Section.SPENDING)


def misses_figure(rows: list[Row], period: float | None) -> Figure | None:
    """Returns what each cause of misses costs in these rows, or None with nothing to compare."""
    costs = [cost_by_cause(row) for row in rows]
    causes = dict.fromkeys(
        cause
        for own in costs
        for cause, cost in own.items()
        if cost > _WORTH_DRAWING * rows[0]["cost"]
    )
    bars = [
        _miss_bar(cause, own.get(cause, 0), _note(row, len(rows)))
        for cause in causes
        for row, own in zip(rows, costs, strict=True)
    ]
    if len(bars) < 2:
        return None
    return Figure(
        title=f"What misses cost{per_period(period)}, by cause{_whose(rows)}",
        subtitle="The cost above that of a read. Text that is sent for the first time is no miss.",
        chart=bar_chart(bars, may_cut=False),  # a cut would hide how much a change removes
        section=Section.MISSES,
    )


def _miss_bar(cause: str, cost: float, note: str) -> Bar:
    return Bar(f"{cause}: {_CAUSE_WORDS[cause]}", cost, {style.LOSS: cost}, note)


def _note(row: Row, variants: int) -> str:
    """Returns the row's variant, where bars of several stand together."""
    return str(row["variant"]) if variants > 1 else ""


def _whose(rows: list[Row]) -> str:
    """Returns the end of a title, which names the variant if the bars do not."""
    return f", for {name_words(rows[0]['variant'])}" if len(rows) == 1 else ""


def _left_out(count: int, adjective: str) -> str | None:
    return f"Not drawn: {count:,} of the {adjective} ones." if count > 0 else None


def _figure(
    title: str, bars: list[Bar], remark: str | None, section: Section = Section.DECISION
) -> Figure:
    return Figure(title, paragraph(remark, reading_aid(bars)), bar_chart(bars), section)
