"""A story for a pull request or a job summary."""

import re

from cachecast.io.files import printable
from cachecast.report.story import Story, Table

_ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}
# What Markdown or GitHub would act on: emphasis, links, tables, maths, lists, mentions, addresses.
_SPECIAL = re.compile(r"[\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_])|^[-+](?= )|(?<=^\d)[.)](?= )")
_LINKED = re.compile(r"@|://|www\.|(?<=#)(?=\d)")


def escaped(text: str) -> str:
    text = _SPECIAL.sub(r"\\\g<0>", printable(text))
    text = re.sub("[<>&]", lambda match: _ENTITIES[match[0]], text)
    return _LINKED.sub(lambda match: f"{match[0][:1]}&#8203;{match[0][1:]}", text)


def _table(table: Table) -> str:
    rule = ["---" if i in table.text_columns else "--:" for i in range(len(table.headers))]
    rows = [map(escaped, table.headers), rule, *(map(escaped, row) for row in table.rows)]
    caption = f"{escaped(table.caption)}:\n\n" if table.caption else ""
    return caption + "\n".join(f"| {' | '.join(row)} |" for row in rows)


def as_markdown(story: Story, notes: list[str]) -> str:
    parts = [f"### {escaped(story.title)}", f"**{escaped(story.answer)}**"]
    parts += [escaped(part) if isinstance(part, str) else _table(part) for part in story.prose]
    if notes:
        items = "\n".join(f"- {escaped(note)}" for note in notes)
        parts.append(f"<details><summary>Notes and assumptions</summary>\n\n{items}\n\n</details>")
    return "\n\n".join(parts) + "\n"
