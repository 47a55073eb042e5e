"""JSON for people to read and copy: valid, on few lines, and within a width where it can be."""

import json
from typing import Any

_INDENT = "  "


def compact_json(value: Any, width: int) -> str:
    """Returns the value as JSON. Only a line with one long string can be wider than `width`."""
    return "\n".join(_lines(value, "", "", "", width))


def _lines(value: Any, indent: str, key: str, comma: str, width: int) -> list[str]:
    """Returns the lines of a value that follows `key` and is followed by `comma`."""
    one_line = f"{indent}{key}{_flat(value)}{comma}"
    if len(one_line) <= width or not isinstance(value, dict | list) or not value:
        return [one_line]
    if isinstance(value, list):
        members = [("", item) for item in value]
        return [f"{indent}{key}[", *_members(members, indent, width), f"{indent}]{comma}"]
    members = [(f"{_flat(name)}: ", item) for name, item in value.items()]
    is_item_of_list = bool(indent) and not key
    if is_item_of_list and (lines := _item(members, indent, comma, width)):
        return lines
    return [f"{indent}{key}{{", *_members(members, indent, width), f"{indent}}}{comma}"]


def _members(members: list[tuple[str, Any]], indent: str, width: int) -> list[str]:
    lines = []
    for number, (key, value) in enumerate(members, start=1):
        comma = "," if number < len(members) else ""
        lines += _lines(value, indent + _INDENT, key, comma, width)
    return lines


def _item(members: list[tuple[str, Any]], indent: str, comma: str, width: int) -> list[str] | None:
    """Returns an object in a list with no line for a brace alone, or None if that does not fit."""
    *others, (last_key, last) = members
    opening = "".join(f"{key}{_flat(value)}, " for key, value in others)
    if isinstance(last, list):  # as a message, with its role and then its blocks
        lines = _lines(last, indent, f"{{{opening}{last_key}", f"}}{comma}", width)
        return lines if len(lines[0]) <= width else None
    fields = [f"{key}{_flat(value)}," for key, value in members]
    fields[-1] = f"{fields[-1].removesuffix(',')}}}{comma}"
    lines = [f"{indent}{{{fields[0]}"]
    for field in fields[1:]:
        if len(f"{lines[-1]} {field}") <= width:
            lines[-1] += f" {field}"
        else:
            lines.append(f"{indent} {field}")
    return lines if max(map(len, lines)) <= width else None


def _flat(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
