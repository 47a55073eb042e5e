"""Logs, read and made ready to replay."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cachecast.core.arrays import Array
from cachecast.core.errors import InputError
from cachecast.experiment.reconciling import reconciled, survival
from cachecast.logs import forecast, outline
from cachecast.logs.discovery import log_files, read_logs
from cachecast.logs.forecast import Habits
from cachecast.logs.outline import Outline
from cachecast.logs.reader import Reading
from cachecast.logs.reconstruction import reconstructed
from cachecast.logs.recording import Recording
from cachecast.logs.threads import Threads
from cachecast.providers.catalogue import Model, Use
from cachecast.scenario.schema import Replay
from cachecast.simulation.logged_models import logged_models
from cachecast.simulation.serving import use_of


@dataclass(frozen=True)
class Logs:
    content: Recording | Threads
    models: list[Model]
    files: list[Path]
    notes: list[str]

    @property
    def has_usage(self) -> bool:
        return "read" in self.content.calls

    def outline(self, blind: bool) -> Outline:
        assert isinstance(self.content, Threads)
        calls = self.content.calls
        on_grid: Array = np.array([not model.rules.has_breakpoints for model in self.models])
        return Outline(self.content, on_grid[calls["model"]], calls["whole"] & blind)

    def reconstruction(self, setup: Replay) -> Recording:
        content = self.content
        if isinstance(content, Recording):
            return reconciled(content, self.models, setup) if self.has_usage else content
        return reconciled(reconstructed(self.outline(False)), self.models, setup)

    def habits(self, prior: list[Habits] | None = None) -> list[Habits]:
        """What these logs' reads show of the client and of the cache."""
        if not isinstance(self.content, Threads):
            raise InputError(f"--calibrate: {self.files[0]} has no conversations to learn from")
        drawn, calls = self.outline(False), self.content.calls
        rules = [model.rules for model in self.models]
        short, long, step = np.array([(r.lifetimes[0], r.lifetimes[-1], r.step) for r in rules])[
            calls["model"]
        ].T
        lifetime = np.array([short, long])[1 * (drawn.mark == outline.LONG), np.arange(len(step))]
        by_chance = survival(calls | {"gap": drawn.gap}, self.models)
        alive = np.where(drawn.on_grid, by_chance, drawn.gap < lifetime[calls["before"]])
        return forecast.learned(drawn, alive, lifetime, step, prior or forecast.defaults(calls))


def read(paths: list[Path], setup: Replay, blind: bool = False) -> Logs:
    files = log_files(paths)
    reading = Reading(setup.log, blind=blind, files=len(files))
    content = read_logs(files, reading)
    use = use_of(content, setup) if isinstance(content, Recording) else Use()
    models = logged_models(content.models, content.calls, content.files, setup, use)
    return Logs(content, models, list(files), reading.skipped.notes)
