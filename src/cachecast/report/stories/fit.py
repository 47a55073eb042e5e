"""What the screen says of a fit."""

from cachecast.cache.records import CLASS_NAMES, OUTPUT
from cachecast.core.quantities import counted, figure
from cachecast.report.story import Story, Table
from cachecast.report.words import amount, percent
from cachecast.studies.fit.study import Fit


def fit_story(fit: Fit) -> Story:
    row = fit.baseline

    def line(label: str, prefix: str) -> list[str]:
        requests, tokens = (
            row[f"{prefix}requests"],
            sum(row[f"{prefix}{name}_tokens"] for name in CLASS_NAMES[:OUTPUT]),
        )
        read, cost = row[f"{prefix}read_tokens"] / tokens, row[f"{prefix}cost"] / requests
        return [
            label,
            amount(requests),
            amount(tokens / requests),
            percent(read),
            f"${figure(cost)}",
        ]

    off = row["cost"] / row["requests"] / (row["billed_cost"] / row["billed_requests"]) - 1
    headers = ["", "requests", "tokens a request", "read", "cost a request"]
    return Story(
        f"A scenario for {counted(row['billed_requests'], 'logged request')}",
        f"A request in it costs {percent(abs(off))} {'more' if off > 0 else 'less'} than in the "
        f"log.",
        [Table(headers, [line("log", "billed_"), line("scenario", "")])],
    )
