"""Logs that are read, and the recordings that can be made of them."""

from dataclasses import dataclass
from pathlib import Path

from cachecast.logs.combined import CombinedLog, read_combined
from cachecast.providers.model import Model
from cachecast.replaying.forecast import forecast
from cachecast.replaying.habits import Habits, default_habits, learned, survival
from cachecast.replaying.models import logged_models
from cachecast.replaying.reconciling import reconciled
from cachecast.replaying.reconstruction import reconstructed
from cachecast.replaying.recording import recording_of_content
from cachecast.replaying.sizes import Sizes
from cachecast.replaying.source import Replayer
from cachecast.scenario.schema import LogSetup


@dataclass(frozen=True)
class Logs:
    """Some logs, and a model for each that they name."""

    log: CombinedLog
    models: list[Model]

    @classmethod
    def read(cls, paths: list[Path], setup: LogSetup, blind: bool = False) -> "Logs":
        """Reads these files and folders. `blind` keeps read counts from shaping any prompt."""
        log = read_combined(paths, setup.log, blind)
        return cls(log, logged_models(log, setup))

    @property
    def has_content(self) -> bool:
        """Returns whether the logs identify the blocks of their prompts."""
        return self.log.blocks is not None

    def sizes(self, blind: bool = False) -> Sizes:
        """Returns what the usage shows of each prompt."""
        return Sizes(self.log, self.models, blind)

    def reconstruction(self) -> Replayer:
        """Returns the replayer of prompts that agree with all the usage that the logs have."""
        if not self.has_content:
            sizes = self.sizes()
            recording = reconciled(
                reconstructed(sizes), self.models, alive=survival(sizes, self.models)
            )
        elif self.log.is_billed:
            recording = reconciled(recording_of_content(self.log), self.models, alive=None)
        else:  # there are no reads to agree with
            recording = recording_of_content(self.log)
        return Replayer(recording, self.models)

    def prediction(self, habits: Habits | None = None) -> Replayer:
        """Returns the replayer of prompts that no read count has shaped."""
        if self.has_content:
            return Replayer(recording_of_content(self.log), self.models)
        sizes = self.sizes(blind=True)
        return Replayer(forecast(sizes, habits or self.default_habits()), self.models)

    def default_habits(self) -> Habits:
        """Returns what is assumed of these logs unless others are given to learn from."""
        return default_habits(self.log.requests)

    def habits(self, prior: Habits) -> Habits:
        """Returns what the reads in these logs of usage show of their client and their caches."""
        return learned(self.sizes(), self.models, prior)
