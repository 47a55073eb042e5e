"""Loads the user's function from a request to its reply, runs it, and reads what it returns."""

import asyncio
import importlib
import importlib.util
import inspect
import sys
from collections.abc import Callable
from functools import reduce
from pathlib import Path
from types import ModuleType
from typing import Any

from cachecast.core.errors import InputError, shown, unknown
from cachecast.live.backend import Call, DeclinedError, Json
from cachecast.live.failures import failure_of
from cachecast.live.json_text import as_text, copy_of
from cachecast.live.replies import Reply, ToolCall

Script = Callable[[Json], object]
"""Takes a request's body, and returns its reply or None. It may be an async function."""

_NEUTRAL_KEYS = {"text", "tool_calls"}


def load_script(name: str) -> Script:
    """Returns the function named "module:function" or "path.py:function", or raises InputError."""
    source, _, function = name.rpartition(":")
    if not source or not function:
        raise InputError(
            "name the replies as MODULE:FUNCTION, like tests.replies:reply or "
            f"tests/replies.py:reply, not as {shown(name)}"
        )
    try:
        module = _import(source)
    except (Exception, SystemExit) as error:
        cause = f"{type(error).__name__}: {error}"
        raise InputError(f"cannot load the replies in {source}: {cause}") from error
    try:
        script: object = reduce(getattr, function.split("."), module)
    except AttributeError:
        functions = [key for key, value in vars(module).items() if callable(value)]
        raise InputError(f"{source}: {unknown('function', function, functions)}") from None
    if not callable(script):
        raise InputError(f"{name} is not a function")
    return script


def _import(source: str) -> ModuleType:
    _search_first(Path.cwd())
    if not source.endswith(".py"):
        importlib.invalidate_caches()
        return importlib.import_module(source)
    path = Path(source).resolve(strict=True)
    _search_first(path.parent)  # as Python does for a file that it runs
    # Under its own name, the file could take the place of an installed module.
    spec = importlib.util.spec_from_file_location(f"_cachecast_replies_{path.stem}", path)
    if spec is None or spec.loader is None:
        raise ImportError("it is not a Python file")
    module = importlib.util.module_from_spec(spec)
    sys.modules[spec.name] = module
    spec.loader.exec_module(module)
    return module


def _search_first(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))


async def run_script(script: Script, call: Call) -> str | Json | list[Any] | None:
    """Returns a copy of what the script makes of a copy of the request, or raises DeclinedError."""
    request = copy_of({**call.request, "model": call.model})
    try:
        result = script(request)
        if inspect.isawaitable(result):
            result = await result
    except asyncio.CancelledError:
        raise
    except BaseException as error:  # `sys.exit` and `pytest.fail` raise no Exception
        raise failure_of("the replies function", error) from None
    if not isinstance(result, str | dict | list | None):
        raise unusable(f"it must be None, a str, a dict or a list, not {type(result).__name__}")
    try:
        copy: str | Json | list[Any] | None = copy_of(result)
    except (TypeError, ValueError, RecursionError) as error:
        raise unusable(str(error)) from None
    return copy


def neutral_reply(result: str | Json | list[Any]) -> Reply:
    """Reads a script's result that is not in the provider's form, or raises DeclinedError."""
    if not isinstance(result, dict) or not _is_neutral(result):
        return Reply(as_text(result))
    calls = result.get("tool_calls") or []
    return Reply(result.get("text"), [_tool_call(call) for call in calls])


def unusable(detail: str) -> DeclinedError:
    """Returns the error for a script's result that cannot be sent."""
    reason = "the replies function returned a reply that cannot be sent"
    return DeclinedError(400, f"{reason}: {detail}", reason)


def _is_neutral(result: Json) -> bool:
    if not result or not result.keys() <= _NEUTRAL_KEYS:
        return False
    has_text = isinstance(result.get("text"), str | None)
    return has_text and isinstance(result.get("tool_calls"), list | None)


def _tool_call(call: object) -> ToolCall:
    if isinstance(call, dict):
        name, arguments = call.get("name"), call.get("arguments", {})
        if isinstance(name, str) and isinstance(arguments, dict | str):
            return ToolCall(name, arguments)
    raise unusable('each of its tool_calls must be like {"name": "search", "arguments": {...}}')
