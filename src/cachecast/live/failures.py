"""Turns an exception into an error that a client can read, and will not retry."""

import traceback
from pathlib import Path

from cachecast.live.backend import DeclinedError

_LONGEST_DETAIL = 500


def failure_of(culprit: str, error: BaseException) -> DeclinedError:
    """Returns the error to send. Its reason leaves out the exception's text, which may quote."""
    reason = f"{culprit} raised {type(error).__name__}{_place(error)}"
    return DeclinedError(400, f"{reason}: {str(error)[:_LONGEST_DETAIL]}", reason)


def _place(error: BaseException) -> str:
    """Returns a phrase like " at replies.py:12", for the innermost line outside any library."""
    # The first frame is the one that caught the exception.
    frames = list(traceback.walk_tb(error.__traceback__))[1:]
    places = [(Path(frame.f_code.co_filename), line) for frame, line in frames]
    if not places:
        return ""
    home = places[0][0].parent
    path, line = [(path, line) for path, line in places if _belongs_to(home, path)][-1]
    return f" at {path.name}:{line}"


def _belongs_to(home: Path, path: Path) -> bool:
    # A project's folder often holds its virtual environment too.
    return path.is_relative_to(home) and "site-packages" not in path.relative_to(home).parts
