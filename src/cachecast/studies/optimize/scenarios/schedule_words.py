"""A suite's order of loops and its primers, in plain words."""

from collections.abc import Sequence

from cachecast.core.errors import either
from cachecast.traffic.closed_loops.ci_suite import CiSuite

_IRREGULAR_PLURALS = {"criterion": "criteria", "criteria": "criteria"}


def order_words(suite: CiSuite, order: Sequence[str]) -> str:
    """Returns a sentence for each loop that has others inside it, from the outermost on."""
    sizes = suite.labels()
    loops = [loop for loop in order if sizes[loop] > 1]
    sentences = []
    opening = "Run"
    for depth, loop in enumerate(loops[:-1]):
        inner = either([_all_of(suite, each) for each in loops[depth + 1 :]], "and")
        sentences.append(f"{opening} the {inner} of one {loop} before the next {loop}.")
        opening = f"Within each {loop}, run"
    return " ".join(sentences)


def primer_words(suite: CiSuite, prime: bool | str) -> str:
    """Returns what to do so that the suite has these primers in place of its present ones."""
    if prime is False:
        return "Let no request wait for another's reply."
    if isinstance(prime, str):
        words = (
            f"Send the first request of each {prime} ahead, and its others once that is answered; "
            f"go on with other {_plural(prime)} meanwhile."
        )
    elif suite.thread:
        words = "Run one conversation alone, before all the others."
    else:
        words = "Send one request alone, before all the others."
    if suite.prime:
        words += " This replaces the present priming."
    return words


def _all_of(suite: CiSuite, loop: str) -> str:
    """Returns the words for a loop's values, like "5 criteria"."""
    if loop == "case" and not suite.cases.fixed:
        return "cases"
    return f"{suite.labels()[loop]:,} {_plural(loop)}"


def _plural(name: str) -> str:
    """Returns the plural of a name that the user chose, and that may be a plural already."""
    if name in _IRREGULAR_PLURALS:
        return _IRREGULAR_PLURALS[name]
    if name.endswith(("ss", "x", "ch", "sh")):
        return f"{name}es"
    if name.endswith("y") and not name.endswith(("ay", "ey", "oy")):
        return f"{name[:-1]}ies"
    return f"{name.removesuffix('s')}s"
