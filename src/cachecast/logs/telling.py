"""Tells logs from other files by their names and their first bytes, without loading any reader."""

import re
from pathlib import Path

from cachecast.core.errors import InputError
from cachecast.io.inputs import PARQUET, ZIP, InputFile, ending
from cachecast.io.lines import is_json, json_rows

STANDARD_INPUT = Path("-")
LOG_ENDINGS = (
    *(".jsonl", ".ndjson", ".json", ".log", ".csv", ".tsv", ".xlsx", ".parquet"),
    *(".eval", ".har", ".yaml", ".yml", ".zip"),
)

_ALSO_OF_SCENARIOS = (".json", ".yaml", ".yml")
_KEY_OF_A_SCENARIO = re.compile(rb"\b(traffic|workloads|prompt)\b")
_OPENS_CASSETTE = re.compile(rb"^(\xef\xbb\xbf)?(http_)?interactions:\s*(\[\]|$)", re.MULTILINE)


def is_yaml_cassette(file: InputFile) -> bool:
    """Returns whether the file begins as a VCR cassette in YAML does."""
    return bool(_OPENS_CASSETTE.search(file.opening))


def is_log(path: Path) -> bool:
    """Returns whether a path is that of logs, and not a scenario's. A pipe is not looked into."""
    if path == STANDARD_INPUT or path.is_dir():
        return True
    if ending(path) in LOG_ENDINGS and ending(path) not in _ALSO_OF_SCENARIOS:
        return True
    if not path.is_file():
        return False
    file = InputFile.at(path)
    if file.is_gzipped or file.opening.startswith((ZIP, PARQUET)) or is_yaml_cassette(file):
        return True
    return is_json(file) and not _is_json_of_a_scenario(file)


def _is_json_of_a_scenario(file: InputFile) -> bool:
    try:
        _, first = next(json_rows(file, skip=lambda *_: None), (0, {}))
    except InputError:  # it may be YAML in braces, or a scenario with a slip
        return file.ending != ".json" or bool(_KEY_OF_A_SCENARIO.search(file.opening))
    return bool({"traffic", "workloads"} & first.keys()) or first.keys() <= {"model", "prompt"}
