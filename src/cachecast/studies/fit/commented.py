"""A draft, whose values may carry remarks, as plain data or as YAML with comments."""

import json
import re
from collections.abc import Iterator
from typing import Any

from cachecast.studies.fit.shapes import Fitted

_WIDTH = 100


def plain(node: Any) -> Any:
    if isinstance(node, Fitted):
        return plain(node.value)
    if isinstance(node, dict):
        return {key: plain(value) for key, value in node.items() if value is not None}
    return [plain(item) for item in node] if isinstance(node, list) else node


def _flow(node: Any) -> str:
    if isinstance(node, dict):
        return "{" + ", ".join(f"{_flow(key)}: {_flow(value)}" for key, value in node.items()) + "}"
    if isinstance(node, list):
        return f"[{', '.join(map(_flow, node))}]"
    return (
        node if isinstance(node, str) and re.fullmatch(r"\w[\w./% -]*", node) else json.dumps(node)
    )


def _has_remarks(node: Any) -> bool:
    if isinstance(node, Fitted):
        return bool(node.remark)
    children = node.values() if isinstance(node, dict) else node if isinstance(node, list) else []
    return any(map(_has_remarks, children))


def _lines(lead: str, node: Any, indent: str) -> Iterator[str]:
    """`lead` is a key and its colon, or a dash."""
    if isinstance(node, Fitted):
        line = f"{indent}{lead} {_flow(plain(node))}"
        beside = f"{line}  # {node.remark}"
        yield from (
            [line]
            if not node.remark
            else [beside]
            if len(beside) <= _WIDTH
            else [f"{indent}# {node.remark}", line]
        )
    elif isinstance(node, list) and isinstance(node[0], dict | Fitted):
        yield f"{indent}{lead}"
        yield from (line for item in node for line in _lines("-", item, f"{indent}  "))
    elif isinstance(node, dict) and (_has_remarks(node) or len(_flow(plain(node))) > _WIDTH - 20):
        lines = [
            line
            for k, v in node.items()
            if v is not None
            for line in _lines(f"{k}:", v, f"{indent}  ")
        ]
        yield from (
            [f"{indent}- {lines[0].lstrip()}", *lines[1:]]
            if lead == "-"
            else [f"{indent}{lead}", *lines]
        )
    else:
        yield f"{indent}{lead} {_flow(plain(node))}"


def as_yaml(draft: dict[str, Any], heading: list[str]) -> str:
    lines = [f"# {line}" for line in heading]
    lines += [
        line
        for key, value in draft.items()
        if value is not None
        for line in _lines(f"{key}:", value, "")
    ]
    return "\n".join(lines) + "\n"
