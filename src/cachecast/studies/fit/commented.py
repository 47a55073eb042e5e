"""A draft, whose values may carry remarks, as plain data or as YAML with comments."""

import io
import sys
from typing import Any

import numpy as np
from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq

from cachecast.studies.fit.shapes import Fitted

# A remark that would take its line past this column goes on the line above.
_WIDTH = 100
# A longer mapping gets a line for each key.
_LONGEST_INLINE_MAPPING = 80
_INDENT = 2


def plain(node: Any) -> Any:
    """Returns a copy of a draft without its remarks, and without the keys whose value is None."""
    if isinstance(node, Fitted):
        return plain(node.value)
    if isinstance(node, dict):
        return {key: plain(value) for key, value in node.items() if value is not None}
    if isinstance(node, list):
        return [plain(item) for item in node]
    if isinstance(node, np.generic):
        return node.item()
    return node


def as_yaml(draft: dict[str, Any], heading: list[str]) -> str:
    """Returns the YAML of `plain(draft)`, with the heading and the remarks as comments."""
    document = _block_mapping(draft, column=0)
    if heading:
        document.yaml_set_start_comment("\n".join(heading))
    return _dumped(document)


def _dumped(node: Any) -> str:
    yaml = YAML()
    yaml.indent(mapping=_INDENT, sequence=2 * _INDENT, offset=_INDENT)
    yaml.width = sys.maxsize  # a value that is folded over lines is hard to read and to edit
    text = io.StringIO()
    yaml.dump(node, text)
    return text.getvalue()


def _laid_out(node: Any, column: int) -> Any:
    """Returns the node as ruamel.yaml is to write it, with its keys or dashes at this column."""
    if isinstance(node, list) and any(isinstance(item, dict | Fitted) for item in node):
        return _block_sequence(node, column)
    if isinstance(node, dict) and (_has_remarks(node) or _is_long(node)):
        return _block_mapping(node, column)
    return _inline(node)


def _block_mapping(node: dict[str, Any], column: int) -> CommentedMap:
    mapping = CommentedMap()
    for key, value in node.items():
        if value is not None:
            mapping[key] = _laid_out(value, column + _INDENT)
            _add_remark(mapping, key, value, column)
    return mapping


def _block_sequence(node: list[Any], column: int) -> CommentedSeq:
    sequence = CommentedSeq()
    for index, item in enumerate(node):
        sequence.append(_laid_out(item, column + _INDENT))
        _add_remark(sequence, index, item, column)
    return sequence


def _inline(node: Any) -> Any:
    """Returns the plain node, marked to be written on one line."""
    value = plain(node)
    if isinstance(value, dict):
        value = CommentedMap(value)
        value.fa.set_flow_style()
    elif isinstance(value, list | tuple):
        value = CommentedSeq(value)
        value.fa.set_flow_style()
    return value


def _add_remark(parent: CommentedMap | CommentedSeq, key: Any, node: Any, column: int) -> None:
    """Puts the node's remark, if it has one, beside it in its parent, or above if that is long."""
    if not isinstance(node, Fitted) or not node.remark:
        return
    if isinstance(parent, CommentedMap):
        line = f"{key}: {_inline_text(node)}"
    else:
        line = f"- {_inline_text(node)}"
    comment_column = column + len(line) + len("  ")
    if comment_column + len(f"# {node.remark}") <= _WIDTH:
        parent.yaml_add_eol_comment(node.remark, key, column=comment_column)
    else:
        parent.yaml_set_comment_before_after_key(key, before=node.remark, indent=column)


def _inline_text(node: Any) -> str:
    """Returns the node as it would be written on one line."""
    # It is put under a key, as a lone scalar would be followed by an end-of-document mark.
    return _dumped({"key": _inline(node)}).removeprefix("key: ").rstrip()


def _is_long(node: dict[str, Any]) -> bool:
    return len(_inline_text(node)) > _LONGEST_INLINE_MAPPING


def _has_remarks(node: Any) -> bool:
    if isinstance(node, Fitted):
        return bool(node.remark)
    if isinstance(node, dict):
        return any(map(_has_remarks, node.values()))
    if isinstance(node, list):
        return any(map(_has_remarks, node))
    return False
