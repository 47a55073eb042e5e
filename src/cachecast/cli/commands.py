"""The commands. Their docstrings are their help text.

The API is reached through `cachecast`, which imports it on first use, so that `--help` is quick.
"""

from importlib.resources import files
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import cachecast
from cachecast.cli import options
from cachecast.cli.output import Outputs, say, tell
from cachecast.cli.progress import showing_progress
from cachecast.core.errors import InputError, unknown
from cachecast.io.files import check_target, write_text

app = typer.Typer(
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(asked: bool) -> None:
    if asked:
        say(f"cachecast {cachecast.__version__}\n")
        raise typer.Exit


@app.callback()
def _before_any_command(
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Simulate LLM prompt caching: measured hit rates, and the bill that they lead to.

    Start with `cachecast measure -- pytest`, or with `cachecast init` and `cachecast run`.
    """


@app.command()
def init(
    template: Annotated[
        str, Argument(help="endpoint, suite, chat, agent or gateway.")
    ] = "endpoint",
    write: Annotated[
        Path, Option(metavar="FILE", help="The file to write, or - to print it.")
    ] = options.STARTER,
    force: options.Force = False,
) -> None:
    """Write a commented starter scenario."""
    folder = files("cachecast").joinpath("templates")
    names = sorted(entry.name.removesuffix(".yaml") for entry in folder.iterdir())
    if template.lower() not in names:
        raise InputError(unknown("template", template, names))
    text = folder.joinpath(f"{template.lower()}.yaml").read_text("utf-8")
    if str(write) == "-":
        say(text)
        return
    check_target(write, replace=force)
    write_text(write, text)
    say(f"Wrote {write}. Edit it, then: cachecast run {write}\n")


@app.command()
def run(
    scenario: options.ScenarioFile = options.STARTER,
    set: options.Set = None,
    format: options.Format = options.Style.TABLE,
    html: options.Html = None,
    plot: options.Plot = None,
    notes: options.Notes = False,
    by: options.By = None,
    save_requests: options.SaveRequests = None,
    against: options.Against = None,
    seed: options.Seed = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """What a scenario hits and costs, and why it misses."""
    outputs = Outputs(format, html, plot, notes)
    with showing_progress():
        report = cachecast.run(
            scenario,
            set,
            seed=seed,
            jobs=jobs,
            scheduler=scheduler,
            by=by,
            save_requests=save_requests,
            against=against,
        )
    outputs.show(report)


@app.command()
def estimate(
    model: Annotated[str, Option(metavar="NAME", help="Like claude-sonnet-4-6.")],
    prefix: Annotated[str, Option(metavar="TOKENS", help="The part that repeats, like 20k.")],
    rate: Annotated[str | None, Option(metavar="N/TIME", help="Like 5000/month.")] = None,
    suffix: Annotated[str | None, Option(metavar="TOKENS", help="The part that varies.")] = None,
    output: Annotated[str | None, Option(metavar="TOKENS", help="The reply.")] = None,
    duration: Annotated[str | None, Option(metavar="TIME", help="Default: 30d.")] = None,
    requests: Annotated[str | None, Option(metavar="N", help="How many in all.")] = None,
    hit_rate: Annotated[
        str | None,
        Option(
            metavar="SHARE", help="Your own hit rate. Default: that of requests at random times."
        ),
    ] = None,
    set: options.Set = None,
    format: options.Format = options.Style.TABLE,
    html: options.Html = None,
    plot: options.Plot = None,
    notes: options.Notes = False,
) -> None:
    """The closed form alone, for each lifetime on offer."""
    outputs = Outputs(format, html, plot, notes)
    report = cachecast.estimate(
        model,
        prefix,
        rate=rate,
        suffix=suffix,
        output=output,
        duration=duration,
        requests=requests,
        hit_rate=hit_rate,
        set=set,
    )
    outputs.show(report)


@app.command()
def sweep(
    vary: Annotated[
        list[str],
        Option(metavar="KEY=A..B", help="A range, or a list like KEY=a,b,c. Twice for a grid."),
    ],
    scenario: options.ScenarioFile = options.STARTER,
    points: Annotated[
        int | None, Option(metavar="N", help="Points in a range. Default: 25, or 9 in a grid.")
    ] = None,
    set: options.Set = None,
    format: options.Format = options.Style.TABLE,
    html: options.Html = None,
    plot: options.Plot = None,
    notes: options.Notes = False,
    seed: options.Seed = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """How it changes with any key, and where caching pays."""
    outputs = Outputs(format, html, plot, notes)
    with showing_progress():
        report = cachecast.sweep(
            scenario,
            vary,
            set,
            points=points,
            seed=seed,
            jobs=jobs,
            scheduler=scheduler,
        )
    outputs.show(report)


@app.command()
def optimize(
    sources: options.ScenarioOrLogs = None,
    write: Annotated[
        Path | None, Option(metavar="FILE", help="Save the scenario, with its comments.")
    ] = None,
    force: options.Force = False,
    model: Annotated[str | None, Option(metavar="NAME", help="Use this model.")] = None,
    log_format: options.LogFormat = None,
    excerpts: options.Excerpts = False,
    set: options.Set = None,
    format: options.Format = options.Style.TABLE,
    html: options.Html = None,
    plot: options.Plot = None,
    notes: options.Notes = False,
    seed: options.Seed = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """The cheapest configuration, and the steps to it."""
    if not sources:
        sources = [options.STARTER]
    outputs = Outputs(format, html, plot, notes)
    with showing_progress():
        report = cachecast.optimize(
            sources,
            set,
            write=write,
            force=force,
            model=model,
            log_format=log_format,
            excerpts=excerpts,
            seed=seed,
            jobs=jobs,
            scheduler=scheduler,
        )
    outputs.show(report)
    if write:
        tell(f"Wrote {write}.")


@app.command()
def compare(
    models: Annotated[list[str], Option(metavar="A,B,C", help="The models, with commas between.")],
    sources: options.ScenarioOrLogs = None,
    write: Annotated[
        Path | None, Option(metavar="FILE", help="Save the scenario of the cheapest.")
    ] = None,
    force: options.Force = False,
    log_format: options.LogFormat = None,
    set: options.Set = None,
    format: options.Format = options.Style.TABLE,
    html: options.Html = None,
    plot: options.Plot = None,
    notes: options.Notes = False,
    seed: options.Seed = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Which model is cheapest, each at its own best."""
    outputs = Outputs(format, html, plot, notes)
    with showing_progress():
        report = cachecast.compare(
            sources or [options.STARTER],
            models,
            set,
            write=write,
            force=force,
            log_format=log_format,
            seed=seed,
            jobs=jobs,
            scheduler=scheduler,
        )
    outputs.show(report)
    if write:
        tell(f"Wrote {write}.")


@app.command()
def sensitivity(
    scenario: options.ScenarioFile = options.STARTER,
    vary: Annotated[
        list[str] | None,
        Option(
            metavar="KEY=A..B",
            help="A key and its two ends. Repeatable. Default: halve and double every guess.",
        ),
    ] = None,
    models: Annotated[
        list[str] | None,
        Option(metavar="A,B,C", help="Ask which guesses change the cheapest of these models."),
    ] = None,
    set: options.Set = None,
    format: options.Format = options.Style.TABLE,
    html: options.Html = None,
    plot: options.Plot = None,
    notes: options.Notes = False,
    seed: options.Seed = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Which guesses move the cost, or the best choice."""
    outputs = Outputs(format, html, plot, notes)
    with showing_progress():
        report = cachecast.sensitivity(
            scenario,
            vary,
            set,
            models=models,
            seed=seed,
            jobs=jobs,
            scheduler=scheduler,
        )
    outputs.show(report)


@app.command()
def replay(
    logs: options.Logs,
    model: Annotated[str | None, Option(metavar="NAME", help="Send it all to this model.")] = None,
    ttl: Annotated[
        str | None, Option(metavar="TIME", help="Give every breakpoint this lifetime.")
    ] = None,
    blind: Annotated[
        bool, Option("--blind", help="Predict the bill without its read counts.")
    ] = False,
    calibrate: Annotated[
        list[Path] | None,
        Option(metavar="LOG", help="Other logs for --blind to learn from. Repeatable."),
    ] = None,
    log_format: options.LogFormat = None,
    excerpts: options.Excerpts = False,
    set: options.Set = None,
    format: options.Format = options.Style.TABLE,
    html: options.Html = None,
    plot: options.Plot = None,
    notes: options.Notes = False,
    by: options.By = None,
    save_requests: options.SaveRequests = None,
    against: options.Against = None,
    seed: options.Seed = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """What real traffic cost, why, and under other policies."""
    outputs = Outputs(format, html, plot, notes)
    with showing_progress():
        report = cachecast.replay(
            logs,
            set,
            model=model,
            ttl=ttl,
            blind=blind,
            calibrate=calibrate,
            log_format=log_format,
            excerpts=excerpts,
            seed=seed,
            jobs=jobs,
            scheduler=scheduler,
            by=by,
            save_requests=save_requests,
            against=against,
        )
    outputs.show(report)


# Options end at the command's first word, so that the command keeps its own.
@app.command(context_settings={"allow_interspersed_args": False})
def measure(
    command: Annotated[
        list[str] | None,
        Argument(metavar="[-- COMMAND...]", help="Like pytest -n 8. Default: serve until Ctrl-C."),
    ] = None,
    model: Annotated[str | None, Option(metavar="NAME", help="Price it on this model.")] = None,
    against: options.Against = None,
    save_bodies: Annotated[
        Path | None, Option(metavar="FILE", help="Save the requests, with their whole prompts.")
    ] = None,
    replies: Annotated[
        str | None, Option(metavar="MODULE:FUNCTION", help="Script the replies.")
    ] = None,
    excerpts: options.Excerpts = False,
    set: options.Set = None,
    format: options.Format = options.Style.TABLE,
    html: options.Html = None,
    plot: options.Plot = None,
    notes: options.Notes = False,
    by: options.By = None,
    seed: options.Seed = None,
) -> None:
    """What a test suite's requests would cost, with no key."""
    outputs = Outputs(format, html, plot, notes)
    report = cachecast.measure(
        command,
        set,
        model=model,
        against=against,
        save_bodies=save_bodies,
        excerpts=excerpts,
        replies=replies,
        by=by,
        seed=seed,
        # Another format is for a program, which must find nothing else on standard output.
        announce=say if format == options.Style.TABLE else tell,
    )
    outputs.show(report)


@app.command()
def fit(
    logs: options.Logs,
    write: Annotated[
        Path | None, Option(metavar="FILE", help="Save the scenario, in place of printing it.")
    ] = None,
    force: options.Force = False,
    model: Annotated[
        str | None, Option(metavar="NAME", help="The model, if the log names none.")
    ] = None,
    log_format: options.LogFormat = None,
    set: options.Set = None,
    format: options.Format = options.Style.TABLE,
    notes: options.Notes = False,
    jobs: options.Jobs = None,
) -> None:
    """Write the scenario that describes a log."""
    outputs = Outputs(format, all_notes=notes)
    with showing_progress():
        report = cachecast.fit(
            logs,
            set,
            write=write,
            force=force,
            model=model,
            log_format=log_format,
            jobs=jobs,
        )
    if write is None and format == options.Style.TABLE:
        # The scenario takes the report's place, so that the output can be saved as a YAML file.
        say(report.scenario_text)
        outputs.show_notes(report)
        return
    outputs.show(report)
    if write:
        tell(f"Wrote {write}.")


@app.command()
def diff(
    first: Annotated[Path, Argument(metavar="A.json", help="A request body.")],
    second: Annotated[Path, Argument(metavar="B.json", help="A later one.")],
    model: Annotated[
        str | None, Option(metavar="NAME", help="The model, if the bodies name none.")
    ] = None,
    format: options.Format = options.Style.TABLE,
    html: options.Html = None,
    notes: options.Notes = False,
) -> None:
    """Where two request bodies first differ, and its cost."""
    Outputs(format, html, all_notes=notes).show(cachecast.diff(first, second, model=model))


@app.command()
def models(
    name: Annotated[str | None, Argument(help="Default: all of them.")] = None,
    as_of: Annotated[str | None, Option(metavar="DATE", help="Prices on this date.")] = None,
    format: options.Format = options.Style.TABLE,
) -> None:
    """Rules and prices in force, with dates and sources."""
    Outputs(format, all_notes=True).show(cachecast.models(name, as_of=as_of))


@app.command()
def schema() -> None:
    """Print the JSON Schema of scenarios, for an editor."""
    say(files("cachecast").joinpath("scenario.schema.json").read_text("utf-8"))
