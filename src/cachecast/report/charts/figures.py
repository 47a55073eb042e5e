"""Which pictures each kind of findings gets."""

from pathlib import Path

from cachecast.core.errors import InputError
from cachecast.io import files
from cachecast.report.charts import style
from cachecast.report.charts.bill import bill_figure, misses_figure
from cachecast.report.charts.style import Figure
from cachecast.report.charts.sweep import curve_figures, heat_maps
from cachecast.report.charts.timeline import timeline_figure
from cachecast.studies.results.findings import Findings
from cachecast.studies.run import Run
from cachecast.studies.sweep.study import Sweep


def figures_of(findings: Findings) -> list[Figure]:
    if isinstance(findings, Sweep):
        return curve_figures(findings) if len(findings.axes) == 1 else heat_maps(findings)
    if "variant" not in findings.rows[0]:
        return []
    rows, baseline = findings.totals, findings.baseline
    figures = [bill_figure(rows, baseline, findings.period), *misses_figure(rows, findings.period)]
    if isinstance(findings, Run):
        figures += timeline_figure(findings.plans[baseline["variant"]], baseline["variant"])
    return figures


def save_plot(findings: Findings, path: Path) -> None:
    if not (figures := figures_of(findings)):
        raise InputError(f"{path}: there is nothing to draw")
    drawn = style.stacked(figures)
    picture = style.as_png(drawn) if path.suffix.lower() == ".png" else style.as_svg(drawn).encode()
    with files.replacing(path) as draft:
        draft.write_bytes(picture)
