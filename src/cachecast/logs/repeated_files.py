"""Files and sheets that have just the tokens of others: summaries, and copies saved anew."""

import numpy as np

from cachecast.cache.usage import INPUT, OUTPUT, READ
from cachecast.core.quantities import DAY, MINUTE
from cachecast.logs.reading import Reading
from cachecast.logs.rows import Log

# Fewer rows than this may add up to another, or be alike in two files, by chance.
_FEWEST_ROWS = 3


def without_repeats(logs: list[Log], reading: Reading) -> list[Log]:
    """Returns the logs without those that repeat or sum another, or all the others."""
    tables = [log for log in logs if log.content is None and not log.requests.id.any()]
    if len(logs) < 2 or not tables:
        return logs
    fullest: dict[tuple[int, int], Log] = {}
    for log in logs:
        twin = fullest.setdefault(_tokens(log), log)
        if twin is not log and _detail(log) > _detail(twin):
            fullest[_tokens(log)] = log
    repeats = [log for log in tables if _repeats(log, fullest[_tokens(log)])]
    repeats = repeats or _sum_of_the_others(tables, logs)
    for log in repeats:
        reading.skipped.add("file(s) or sheet(s) with just the tokens of the others", log.file)
    left_out = set(map(id, repeats))
    return [log for log in logs if id(log) not in left_out]


def _tokens(log: Log) -> tuple[int, int]:
    """Returns the input and the output, since a summary may not say what was cached."""
    usage = log.requests.usage
    return int(usage[:, INPUT].sum()), int(usage[:, OUTPUT].sum())


def _shape(log: Log) -> tuple[bool, int]:
    return log.has_times, log.requests.size


def _detail(log: Log) -> tuple[float, ...]:
    return *_shape(log), bool(log.requests.id.any()), -_rounding(log)


def _rounding(log: Log) -> float:
    """Returns the longest unit of which all the log's times are whole ones, in microseconds."""
    units = (int(seconds * 1e6) for seconds in (DAY, MINUTE, 1, 0.001))
    return next((unit for unit in units if not (log.requests.micros % unit).any()), 1)


def _repeats(log: Log, twin: Log) -> bool:
    """Returns whether a log only repeats a fuller one that has as many tokens."""
    if _shape(log) != _shape(twin):
        reads = [each.requests.usage[:, READ].sum() for each in (log, twin)]
        return _may_be_summary(log) and reads[0] in (0, reads[1])
    if twin is log or log.is_export != twin.is_export:
        return False
    if not np.array_equal(log.requests.usage, twin.requests.usage):
        return False
    # Two logs of one shape may be two runs, unless their names or their times say otherwise.
    if not (log.has_dates and twin.has_dates):
        return not log.has_times and twin.file.name == log.file.name
    shifts = np.abs(log.requests.micros - twin.requests.micros)
    is_rounded = _detail(log) < _detail(twin) and bool((shifts < _rounding(log)).all())
    return is_rounded and log.requests.size >= _FEWEST_ROWS


def _may_be_summary(log: Log) -> bool:
    """Returns whether a log lacks the times of day that a list of requests has."""
    has_whole_days = log.has_dates and _rounding(log) == DAY * 1e6
    return log.is_export or not log.has_times or has_whole_days or log.requests.size == 1


def _sum_of_the_others(tables: list[Log], logs: list[Log]) -> list[Log]:
    """Returns the table, if there is one, that has the tokens of all other logs in fewer rows."""
    all_tokens = np.sum(list(map(_tokens, logs)), axis=0)
    all_rows = sum(log.requests.size for log in logs)
    for log in filter(_may_be_summary, tables):
        is_shorter = all_rows - log.requests.size >= max(log.requests.size + 1, _FEWEST_ROWS)
        if is_shorter and (2 * np.array(_tokens(log)) == all_tokens).all():
            return [log]
    return []
