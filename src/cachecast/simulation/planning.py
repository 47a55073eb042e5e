"""Makes the plan for any source of requests."""

from dataclasses import replace

from cachecast.core.outlook import Outlook
from cachecast.simulation import checks
from cachecast.simulation.grouping import Groups, grouping
from cachecast.simulation.plan import Plan
from cachecast.simulation.source import ModelList, Source


def plan_for(source: Source, by: str | None = None, outlook: Outlook = Outlook.LIKELY) -> Plan:
    """Returns the source's plan, or raises InputError where its settings do not fit its models."""
    models = ModelList(outlook)
    described = source.describe(models, by)
    notes = list(described.notes)
    for sender in described.senders:
        own_models = [models.planned[number].model for number in sender.workload.models]
        with sender.locating():
            checks.check(sender, own_models)
        notes += checks.idle_settings(sender, own_models)
    workloads = [
        replace(sender.workload, routing=sender.settings.routing) for sender in described.senders
    ]
    notes += checks.assumptions([workload.client for workload in workloads])
    groups: dict[str, Groups] = {
        "workload": [workload.name for workload in workloads],
        "model": [planned.model.name for planned in models.planned],
        "cache": max(workload.routing.caches for workload in workloads),
    }
    return Plan(
        workloads=workloads,
        models=models.planned,
        prompts=described.prompts,
        seed=source.setup.seed,
        notes=notes,
        grouping=grouping(by, groups | described.groups, described.seconds),
        log_files=described.log_files,
        doubts=described.doubts | models.doubts,
        occasions=described.occasions,
        spots=described.spots,
        shows_excerpts=described.shows_excerpts,
        histories=described.histories,
    )
