"""Options that mean the same wherever they apply."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

STARTER = Path("scenario.yaml")


class Style(StrEnum):
    """The values of `--format`."""

    TABLE = "table"
    JSON = "json"
    CSV = "csv"
    MARKDOWN = "markdown"


ScenarioFile = Annotated[Path, Argument(metavar="SCENARIO", help="A YAML scenario.")]
ScenarioOrLogs = Annotated[
    list[Path] | None, Argument(metavar="[SCENARIO | LOG...]", help="Default: scenario.yaml.")
]
Logs = Annotated[
    list[Path], Argument(metavar="LOG...", help="Log files or folders, or - for a pipe.")
]
Set = Annotated[
    list[str] | None,
    Option(
        "--set", metavar="KEY=VALUE", help="Replace a value, like traffic.rate=12/h. Repeatable."
    ),
]
Format = Annotated[
    Style, Option("--format", case_sensitive=False, help="How to print the results.")
]
Seed = Annotated[int | None, Option(metavar="N", help="Another seed gives other random traffic.")]
Jobs = Annotated[
    int | None,
    Option(metavar="N", help="Most processes to use. Default: all cores, for long work."),
]
SaveRequests = Annotated[
    Path | None,
    Option(metavar="FILE", help="Save each request of one replication, as .csv or .parquet."),
]
LogFormat = Annotated[
    str | None, Option(metavar="NAME", help="The logs' format. Default: detected.")
]
Against = Annotated[
    Path | None,
    Option(metavar="FILE", help="Compare with an earlier JSON result, or with a log."),
]
Excerpts = Annotated[
    bool, Option("--excerpts", help="Show a few words of the prompt at each difference.")
]
Notes = Annotated[bool, Option("--notes", help="Print every note and assumption.")]
Force = Annotated[bool, Option("--force", help="Replace the file if it exists.")]
Html = Annotated[Path | None, Option(metavar="FILE", help="Also write a page that works offline.")]
Plot = Annotated[
    Path | None, Option(metavar="FILE", help="Also write the charts, as .svg or .png.")
]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster.")]
By = Annotated[
    str | None,
    Option(
        metavar="COLUMN",
        help="Break down by workload, a population, cache, model, day, size, test and more.",
    ),
]
