"""Makes a list of passages one that an API accepts. Their order never changes."""

from collections.abc import Collection, Iterator, Sequence
from itertools import groupby

from cachecast.core.roles import ASSISTANT, SYSTEM, TOOL_RESULT, TOOL_USE, TOOLS, USER
from cachecast.providers.markers import NO_MARK
from cachecast.studies.optimize.examples.passages import Passage, placeholder

OF_THE_MODEL = (ASSISTANT, TOOL_USE)
OF_THE_USER = (USER, TOOL_RESULT)
_OF_THE_HEAD = (TOOLS, SYSTEM)


def with_possible_roles(passages: Sequence[Passage], takes_late_system: bool) -> list[Passage]:
    """Returns the passages, with the role of plain text for each that comes too late for its own.

    Every API puts the tools first, and most have the system prompt before all messages.
    """
    possible: list[Passage] = []
    for passage in passages:
        earlier_roles = {each.role for each in possible}
        role = passage.role
        if role == TOOLS and earlier_roles - {TOOLS}:
            role = SYSTEM
        if role == SYSTEM and earlier_roles - set(_OF_THE_HEAD) and not takes_late_system:
            role = USER
        possible.append(passage._replace(role=role))
    return possible


def with_calls_answered(passages: Sequence[Passage]) -> list[Passage]:
    """Returns the passages with numbered pairs of a tool's call and its result."""
    paired: list[Passage] = []
    waiting: list[int] = []
    calls = 0
    for passage in passages:
        joins_calls = passage.role == TOOL_USE and bool(paired) and paired[-1].role == TOOL_USE
        if passage.role != TOOL_RESULT and not joins_calls:
            paired += _results(waiting)
            waiting = []
        if passage.role == TOOL_USE:
            calls += 1
            waiting.append(calls)
            paired.append(passage._replace(call=calls))
        elif passage.role != TOOL_RESULT:
            paired.append(passage)
        elif waiting:
            paired.append(passage._replace(call=waiting.pop(0)))
        else:
            calls += 1
            paired.append(Passage(placeholder("the call's arguments"), TOOL_USE, call=calls))
            paired.append(passage._replace(call=calls))
    return paired + _results(waiting)


def _results(calls: Sequence[int]) -> list[Passage]:
    return [Passage(placeholder("the call's result"), TOOL_RESULT, call=call) for call in calls]


def with_opening(passages: Sequence[Passage]) -> list[Passage]:
    """Returns the passages with a tool for any call to name, and the user as the first to speak."""
    opened = list(passages)
    roles = {passage.role for passage in passages}
    if TOOL_USE in roles and TOOLS not in roles:
        opened.insert(0, Passage(placeholder("the tool that is called"), TOOLS))
    for position, passage in enumerate(opened):
        if passage.role in OF_THE_MODEL:
            opened.insert(position, Passage(placeholder("a fixed first message")))
        if passage.role not in _OF_THE_HEAD:
            break
    return opened


def with_markable_blocks(passages: Sequence[Passage], unmarkable: Collection[int]) -> list[Passage]:
    """Returns the passages with each marker on these roles moved to the next block that takes one.

    A fixed text is added for it, except after a tool call, which only its result may follow.
    """
    marked = []
    mark_of_call = NO_MARK
    for passage in passages:
        if passage.role == TOOL_RESULT and mark_of_call:
            marked.append(passage._replace(mark=max(passage.mark, mark_of_call)))
            mark_of_call = NO_MARK
        elif not passage.mark or passage.role not in unmarkable:
            marked.append(passage)
        elif passage.role == TOOL_USE:
            marked.append(passage._replace(mark=NO_MARK))
            mark_of_call = passage.mark
        else:
            marked += [passage._replace(mark=NO_MARK), _carrier(passage)]
    return marked


def _carrier(passage: Passage) -> Passage:
    """Returns a text that follows the passage only to have its breakpoint."""
    role = SYSTEM if passage.role == TOOLS else USER
    text = placeholder("any fixed text, to carry the breakpoint")
    return passage._replace(text=text, role=role, tokens=0, begins_message=True)


def with_role(passages: Sequence[Passage], role: int) -> list[Passage]:
    """Returns the passages that have this role."""
    return [passage for passage in passages if passage.role == role]


def turns_of(passages: Sequence[Passage]) -> Iterator[tuple[bool, list[Passage]]]:
    """Yields each turn after the tools and the system prompt, with whether it is the model's."""
    spoken = (passage for passage in passages if passage.role not in _OF_THE_HEAD)
    for is_models, turn in groupby(spoken, lambda passage: passage.role in OF_THE_MODEL):
        yield is_models, list(turn)


def messages_of(passages: Sequence[Passage]) -> list[list[Passage]]:
    """Returns the passages of each message, for an API in which one speaker may send several."""
    messages: list[list[Passage]] = []
    for passage in passages:
        if passage.role == TOOLS:
            continue
        is_text = passage.role not in (TOOL_USE, TOOL_RESULT)
        follows_own_role = bool(messages) and messages[-1][-1].role == passage.role
        if is_text and follows_own_role and not passage.begins_message:
            messages[-1].append(passage)
        else:
            messages.append([passage])
    return messages
