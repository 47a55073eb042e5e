"""Which story each kind of findings gets."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any

from cachecast.report.story import Story
from cachecast.report.words import paragraph
from cachecast.studies.results.findings import Findings

# Classes and functions are named and not imported, so that `estimate` need not load the simulator.
_STORY_BY_CLASS = {
    "Compared": "cachecast.report.stories.compare:compare_story",
    "Diff": "cachecast.report.stories.diff:diff_story",
    "Estimate": "cachecast.report.stories.estimate:estimate_story",
    "Fit": "cachecast.report.stories.fit:fit_story",
    "Measurement": "cachecast.report.stories.measurement:measurement_story",
    "Models": "cachecast.report.stories.models:models_story",
    "Optimum": "cachecast.report.stories.optimum:optimum_story",
    "Replay": "cachecast.report.stories.replay:replay_story",
    "Run": "cachecast.report.stories.run:run_story",
    "Sensitivity": "cachecast.report.stories.sensitivity:sensitivity_story",
    "Sweep": "cachecast.report.stories.sweep:sweep_story",
    "Totals": "cachecast.report.stories.totals:totals_story",
}


def story_of(findings: Findings) -> Story:
    """Returns the story of these findings, and imports only the module that tells it."""
    tell: Callable[[Any], Story] = resolve_name(_STORY_BY_CLASS[type(findings).__name__])
    story = tell(findings)
    story.answer = paragraph(story.answer, *findings.caveats)
    return story
