"""How much of a second prompt is shared with the first, and how much is read."""

from cachecast.report.charts import style
from cachecast.report.charts.bars import Bar, bar_chart
from cachecast.report.charts.style import Figure
from cachecast.studies.results.findings import Row


def overlap_figure(row: Row) -> Figure:
    """Returns the tokens of the one row of a `diff`."""
    bars = [
        Bar("the whole prompt", row["tokens"]),
        Bar("the beginning that it shares with the first", row["shared_tokens"]),
        Bar("read from the cache", row["read_tokens"], {"read": row["read_tokens"]}),
        Bar("lost to the difference", row["lost_tokens"], {style.LOSS: row["lost_tokens"]}),
    ]
    subtitle = "The counts are estimated from the text." if row["estimated"] else ""
    chart = bar_chart(bars, spelled="{:,}".format, may_cut=False)
    return Figure("Tokens in the second request", subtitle, chart)
