"""Which pictures each kind of findings gets."""

from pathlib import Path

from cachecast.core.errors import InputError
from cachecast.io import files
from cachecast.report.charts import bill, over_time, pictures
from cachecast.report.charts.curves import curve_figures
from cachecast.report.charts.heat_maps import heat_maps
from cachecast.report.charts.overlap import overlap_figure
from cachecast.report.charts.style import Figure
from cachecast.report.charts.timeline import timeline_figure
from cachecast.report.charts.tornado import tornado_figure
from cachecast.report.variants import before_and_after
from cachecast.studies.compare.findings import Compared
from cachecast.studies.diff.study import Diff
from cachecast.studies.optimize.optimum import Optimum
from cachecast.studies.replay import Replay
from cachecast.studies.results.findings import Findings
from cachecast.studies.run import Run
from cachecast.studies.sensitivity import Sensitivity
from cachecast.studies.sweep.findings import Sweep
from cachecast.studies.totals import Totals


def figures_of(findings: Findings) -> list[Figure]:
    """Returns the figures of these findings in the order of a page, which may be none."""
    return [figure for figure in _candidates(findings) if figure is not None]


def _candidates(findings: Findings) -> list[Figure | None]:
    """Returns each figure that such findings can have, or None where it would say nothing."""
    match findings:
        case Sweep():
            return [*_of_sweep(findings)]
        case Sensitivity():
            return [tornado_figure(findings)]
        case Diff():
            return [overlap_figure(findings.rows[0])]
        case Compared():
            by_workload = bill.workloads_figure(findings, findings.rows[:1])
            return [bill.models_figure(findings), by_workload]
        case Totals():
            return _of_totals(findings)
        case Run():
            return _of_run(findings)
    return [bill.bill_figure(findings)] if "variant" in findings.rows[0] else []


def _of_sweep(sweep: Sweep) -> list[Figure]:
    if sweep.has_two_keys:
        return heat_maps(sweep)
    if sweep.axes[0].ordered:
        return curve_figures(sweep)
    return [bill.choices_figure(sweep)]


def _of_totals(totals: Totals) -> list[Figure | None]:
    days = totals.groups.get("day", [])
    if totals.whole["cost"] is None:  # no model has a price
        stated = [{"day": row["day"], "cost": row["logged_cost"]} for row in days]
        return [over_time.billed_days_figure(stated, "The cost that the log states, by day")]
    return [
        bill.bill_figure(totals),
        over_time.billed_days_figure(days, "The bill, by day"),
        bill.groups_figure(totals.groups.get("model", []), "model", "The bill, by model"),
    ]


def _of_run(run: Run) -> list[Figure | None]:
    baseline = run.baseline
    compared = before_and_after(run)
    if isinstance(run, Optimum) and run.steps:
        compared = [baseline, run.rows[0]]
    by_day = by_size = None
    if isinstance(run, Replay) and run.spending:
        whole = "The simulated cost" if run.method == "trace" else "The bill"
        by_day = over_time.logged_days_figure(run.spending.by_day, f"{whole}, by day")
        by_size = bill.groups_figure(
            run.spending.by_size, "size", f"{whole}, by tokens in a prompt"
        )
    return [
        bill.bill_figure(run),
        bill.workloads_figure(run, compared),
        by_day or over_time.simulated_figure(run, compared),
        by_size,
        bill.misses_figure(compared, run.period),
        timeline_figure(run.plans[baseline["variant"]], baseline),
    ]


def save_plot(findings: Findings, path: Path) -> None:
    """Writes all the figures as one PNG or SVG. Raises InputError if there are none."""
    figures = figures_of(findings)
    if not figures:
        raise InputError(f"{path}: there is nothing to draw")
    chart = pictures.stacked(figures)
    if path.suffix.lower() == ".png":
        picture = pictures.as_png(chart)
    else:
        picture = pictures.as_svg(chart).encode()
    with files.replacing(path) as draft:
        draft.write_bytes(picture)
