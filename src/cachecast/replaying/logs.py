"""Logs that are read, and the recordings that can be made of them."""

from dataclasses import dataclass, replace
from pathlib import Path

from cachecast.logs.combined import CombinedLog
from cachecast.providers.model import Model
from cachecast.replaying import exposure as exposures
from cachecast.replaying.blinding import blinded
from cachecast.replaying.exposure import Exposure
from cachecast.replaying.forecast import forecast
from cachecast.replaying.habits import Habits, default_habit, sorts
from cachecast.replaying.heads import learned_heads
from cachecast.replaying.hidden import evidence_in, with_estimates
from cachecast.replaying.ledger import Ledger
from cachecast.replaying.reconciling import name_occasions, reconciled
from cachecast.replaying.reconstruction import heads, reconstructed
from cachecast.replaying.recording import Recording, recording_of_content
from cachecast.replaying.replayer import Replayer
from cachecast.replaying.sizes import Sizes
from cachecast.scenario.schema import LogSetup


@dataclass(frozen=True)
class Logs:
    """Some logs, and a model for each that they name."""

    log: CombinedLog
    models: list[Model]

    @classmethod
    def read(cls, paths: list[Path], setup: LogSetup, blind: bool = False) -> "Logs":
        """Reads these files and folders. `blind` keeps read counts from shaping any prompt."""
        return cls.of(Ledger.read(paths, setup, blind), setup, "a simulation")

    @classmethod
    def of(cls, ledger: Ledger, setup: LogSetup, purpose: str) -> "Logs":
        """Returns the requests that can be sent again, or raises InputError if there are none."""
        if ledger.requests is None:
            ledger.refuse_to_simulate(setup, purpose)
        return cls(ledger.requests.log, list(ledger.requests.models))

    @property
    def has_content(self) -> bool:
        """Returns whether the logs identify the blocks of their prompts."""
        return self.log.blocks is not None

    def sizes(self) -> Sizes:
        """Returns what the usage shows of each prompt."""
        return Sizes(self.log, self.models, blind=False)

    def reconstruction(self) -> Replayer:
        """Returns the replayer of prompts that agree with all the usage that the logs have."""
        if not self.log.is_billed:  # there are no reads to agree with
            return Replayer(recording_of_content(self.log), self.models)
        if self.has_content:
            recording = recording_of_content(self.log)
            exposure = exposures.of_content(recording, self.models)
            recording = reconciled(recording, self.models, exposure)
        else:
            recording, exposure = self._reconciled_outline(self.sizes())
        return Replayer(with_estimates(recording, exposure, self.models), self.models)

    def prediction(self, learned: Habits | None = None) -> Replayer:
        """Returns the replayer of prompts that no read count has shaped."""
        log = blinded(self.log, self.models)
        if self.has_content:
            return Replayer(recording_of_content(log), self.models)
        sizes = Sizes(log, self.models, blind=True)
        return Replayer(forecast(sizes, self.models, learned or {}), self.models)

    def habits(self, priors: Habits | None = None) -> Habits:
        """Returns what the reads in these logs of usage show of their clients and their caches."""
        sizes = self.sizes()
        recording, exposure = self._reconciled_outline(sizes)
        habits = {}
        for sort, rows in sorts(self.log.requests, self.models).items():
            prior = (priors or {}).get(sort) or default_habit(sort)
            habits[sort] = replace(
                prior,
                heads=learned_heads(sizes, exposure, rows, prior.heads, sort.draws_misses),
                evidence=evidence_in(recording, exposure, self.models, rows),
            )
        return habits

    def _reconciled_outline(self, sizes: Sizes) -> tuple[Recording, Exposure]:
        head, is_guess = heads(sizes)
        recording = replace(reconstructed(sizes, head), has_guessed_head=is_guess)
        exposure = exposures.of_outline(recording, sizes, head, self.models)
        recording = reconciled(recording, self.models, exposure)
        name_occasions(recording, sizes)
        return recording, exposure
