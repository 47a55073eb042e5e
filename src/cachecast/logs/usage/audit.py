"""Names whatever in some rows' usage is not understood, is missing, or does not add up."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from cachecast.core import wording
from cachecast.core.arrays import Array, Bools, Ints, first_true
from cachecast.core.errors import InputError, either
from cachecast.core.secrets import field_name
from cachecast.io.inputs import InputFile
from cachecast.io.nested import plain_name
from cachecast.logs.reading import Reading
from cachecast.logs.usage.fields import USUAL_NAMES, role_of
from cachecast.logs.usage.layout import Layout
from cachecast.logs.usage.normalise import ABSENT, Misfit, Normalised, ReportedUsage
from cachecast.logs.usage.numbers import Field, Numbers

_STRANGERS = ("count", "cached count")
_READS = ("read_apart", "read_within", "read")
_WRITES = ("write_apart", "write_within", "write")


@dataclass(frozen=True)
class Audit:
    """Checks the usage of some rows of a file, and tells `reading` what users should know of it."""

    file: InputFile
    lines: Ints
    numbers: Numbers
    layout: Layout
    reading: Reading

    @classmethod
    def of(
        cls, file: InputFile, lines: Ints, numbers: Numbers, layout: Layout, reading: Reading
    ) -> "Audit":
        """Returns the audit of the numbers as the user's options have them."""
        numbers = _as_the_user_says(numbers, reading)
        return cls(file, lines, numbers, layout, reading)

    def fault(self, row: int, message: str) -> InputError:
        """Returns an error that names the file and the line of a row."""
        return InputError(f"{self.file}:{self.lines[row]}: {message}")

    def take(self, rows: Array) -> "Audit":
        """Returns the audit of the rows that a mask or an array of row numbers selects."""
        return replace(self, lines=self.lines[rows], numbers=self.numbers.take(rows))

    def refuse_unreadable(self) -> None:
        """Raises InputError if any count is something else than a number of tokens."""
        for field, rows in self.numbers.unreadable():
            raise self.fault(int(rows.argmax()), f"{field.name} is not a whole number of 0 or more")

    @property
    def has_strangers(self) -> Bools:
        """Returns which rows have a count that is not understood."""
        return np.asarray(np.fmax(*map(self.numbers.values, _STRANGERS)) > 0)

    @property
    def has_charge(self) -> Bools:
        """Returns which rows state a cost, or have searches."""
        return np.asarray(np.fmax(self.numbers.values("cost"), self.numbers.values("searches")) > 0)

    def refuse_strangers(self) -> None:
        """Raises InputError for a count that is not understood and could change the bill.

        It cannot if the row has a count of its reads, and a total that its counts are held to.
        """
        for field in self.numbers.with_role(*_STRANGERS):
            reported = self.numbers.reported
            matters = field.values > 0
            if field.role == "count":
                matters &= (reported.total <= 0) | (reported.any_read == ABSENT)
            if (row := first_true(matters)) is not None:
                raise self.fault(row, self._not_understood(field))

    def note_strangers(self) -> None:
        """Notes the counts and charges that are not understood, and were not refused."""
        for field in self.numbers.with_role(*_STRANGERS, "charge"):
            self.note(field.values > 0, f"with {field_name(field.name)!r}, which is not read")

    def _not_understood(self, field: Field) -> str:
        name = field_name(field.name)
        likely = "read" if re.search("(?i)read|hit|cached", name) else "write"
        return (
            f"{name!r} looks like a count of tokens, and is not understood. Say what it "
            f"is, as in {wording.setting(f'log.columns.{likely}', name)} (or input, long_write, "
            f"output, thoughts), or leave it out with {wording.setting('log.ignore', name)}"
        )

    def note_misfit(self, misfit: Misfit | None) -> None:
        """Notes how an input was read whose size does not fit its name."""
        if misfit is None:
            return
        remarks = {
            "too small": "some inputs are smaller than their cached tokens, so all like them were "
            "taken to leave those out",
            "without writes": "the input holds the cache's reads but cannot hold its writes, so it "
            "was taken to leave those out",
            "large enough": "the input was taken to leave cached tokens out, as its names say, yet "
            "it is always large enough to hold them. If it does, add "
            + wording.setting("log.cached", "included"),
        }
        self.reading.doubted.add(f"file(s) in which {remarks[misfit]}", self.file)

    def check_totals(self, found: Normalised) -> None:
        """Notes the rows whose own total is no sum of their counts. Some layouts refuse them."""
        row = first_true(found.beyond_counts != 0)
        if row is None:
            return
        name = self.numbers.with_role("total")[0].name
        if self.layout.holds_to_totals:
            total = int(self.numbers.counts("total")[row])
            raise self.fault(
                row,
                f"{name} is {total:,}, but its counts add up to "
                f"{total - int(found.beyond_counts[row]):,}. If one is missing, name it in "
                f"log.columns; to go by the counts, add {wording.setting('log.ignore', name)}",
            )
        remark = f"whose {name} is more than its counts"
        reported = self.numbers.reported
        if max(reported.thoughts[row], reported.reasoning[row]) == ABSENT:
            remark += f", with no {self.name_of('thoughts', 'reasoning')}"
        self.note(found.beyond_counts > 0, remark, is_loss=True)
        self.note(found.beyond_counts < 0, f"whose {name} is less than its counts")

    def note_gaps(self, reported: ReportedUsage, found: Normalised) -> None:
        """Notes each count that a request with usage lacks, and so is billed without."""
        has_usage = reported.given_input != ABSENT
        adds_up = (reported.total > 0) & (found.beyond_counts == 0)
        name = self.name_of("output")
        omits_zeros = name.lower().replace("_", "").endswith("tokencount")  # as Google does
        self.note(
            has_usage & (reported.output == ABSENT) & ~(adds_up & omits_zeros),
            f"with {name} null or missing, billed without output",
            is_loss=True,
        )
        if self.layout.includes_cached is False:  # its total would show cached tokens that it lacks
            has_usage &= ~adds_up
        name = self.name_of(*_READS)
        lacks_read = has_usage & (reported.any_read == ABSENT)
        self.note(lacks_read, f"with {name} null or missing, billed as reading nothing")
        self._note_writes(reported, has_usage)
        for field in self.numbers.with_role("other_media"):
            self.note(field.values > 0, f"with {field.name}, billed as text", is_loss=True)
        for field in self.numbers.with_role("other_tools"):
            self.note(
                field.values > 0, f"with {field.name}, which have no price here", is_loss=True
            )

    def _note_writes(self, reported: ReportedUsage, are_checked: Bools) -> None:
        counts_writes = bool(self.numbers.with_role(*_WRITES) or self.layout.names_of(*_WRITES))
        # OpenAI's names leave out the writes on the models that have none.
        lacks_write = (
            are_checked & (reported.any_write == ABSENT) & (reported.read_within == ABSENT)
        )
        name = self.name_of(*_WRITES)
        self.note(
            lacks_write & (counts_writes | (reported.read_apart != ABSENT)),
            f"with {name} null or missing, billed as writing nothing",
        )
        has_only_lifetimes = are_checked & reported.has_lifetimes & (reported.all_writes == ABSENT)
        for role in ("short_write", "long_write"):
            lacks_one = has_only_lifetimes & (getattr(reported, role) == ABSENT)
            self.note(lacks_one, f"with {self.name_of(role)} null or missing, billed as 0")

    def name_of(self, *roles: str) -> str:
        """Returns what the file calls a field with any of these roles, or else what it would."""
        own = [field.name for field in self.numbers.with_role(*roles)]
        return either(own or self.layout.names_of(*roles) or [self._usual_name(roles)])

    def _usual_name(self, roles: tuple[str, ...]) -> str:
        """Returns the name for one of these roles in the API whose other names the file has."""
        own = {field.name.rpartition(".")[2] for field in self.numbers.fields}
        names = max(USUAL_NAMES, key=lambda names: len(own.intersection(names)))
        fitting = [name for name in (*names, *USUAL_NAMES[0]) if role_of(plain_name(name)) in roles]
        return fitting[0]

    def note(self, rows: Bools, remark: str, is_loss: bool = False) -> None:
        """Counts these rows as billed with a doubt. `is_loss` says that it may hide a charge."""
        doubted = self.reading.doubted
        self._count(doubted.add_loss if is_loss else doubted.add, rows, f"row(s) {remark}")

    def note_excess(self, rows: Bools, remark: str) -> None:
        """Counts these rows as billed, though they may not have been."""
        self._count(self.reading.doubted.add_excess, rows, f"row(s) {remark}")

    def skip(self, rows: Bools, reason: str, is_loss: bool = False) -> None:
        """Counts these rows as left out."""
        skipped = self.reading.skipped
        self._count(skipped.add_loss if is_loss else skipped.add, rows, reason)

    def _count(
        self, add: Callable[[str, InputFile, int, int], None], rows: Bools, reason: str
    ) -> None:
        if count := int(np.count_nonzero(rows)):
            add(reason, self.file, int(self.lines[rows.argmax()]), count)


def _as_the_user_says(numbers: Numbers, reading: Reading) -> Numbers:
    """Returns the numbers without those that the user leaves out, and in the roles they name."""
    options = reading.options
    if not (options.ignore or options.columns.model_fields_set):
        return numbers
    ignored = set(map(plain_name, options.ignore))
    chosen = {plain_name(name): role for role, name in options.columns.given().items()}
    fields = []
    for field in numbers.fields:
        plain = plain_name(field.name)
        reading.fields_met.add(plain)
        if plain not in ignored:
            fields.append(field._replace(role=chosen.get(plain, field.role)))
    return Numbers(numbers.size, fields)
