"""What OpenAI's two APIs have in common: errors, options for the cache, tools and formats."""

from collections.abc import Sequence

from cachecast.core.errors import either
from cachecast.live.apis.api import Api
from cachecast.live.backend import DeclinedError, Json
from cachecast.live.json_text import as_list, as_object, objects_in
from cachecast.live.replies import ANY_OBJECT, Tool, Wanted
from cachecast.live.routes import Route

OPTIONS = "prompt_cache_options"
_MARKER = "prompt_cache_breakpoint"
_TOOL_TYPES = ("function", "custom")


class OpenAiApi(Api):
    """An API with OpenAI's errors."""

    not_json = "We could not parse the JSON body of your request."

    def error_body(self, error: DeclinedError, message: str) -> Json:
        """Returns an error with OpenAI's `param` and `code`."""
        details = {
            "message": message,
            "type": "invalid_request_error",
            "param": error.param,
            "code": error.code,
        }
        return {"error": details}


def model_of(route: Route, body: Json) -> str:
    """Returns the body's model, or else Azure's deployment, or raises DeclinedError."""
    model = body.get("model") or route.name
    if not model:
        raise DeclinedError(400, "you must provide a model parameter", "no model")
    if not isinstance(model, str):
        raise wrong_type("model", "a string")
    return model


def missing(param: str) -> DeclinedError:
    """Returns the error for a required parameter that is not there."""
    message = f"Missing required parameter: '{param}'."
    return DeclinedError(
        400, message, f"no {param}", code="missing_required_parameter", param=param
    )


def wrong_type(param: str, expected: str) -> DeclinedError:
    """Returns the error for a parameter that is not what `expected` says, like "a string"."""
    message = f"Invalid type for '{param}': expected {expected}."
    return DeclinedError(400, message, f"malformed {param}", code="invalid_type", param=param)


def check_objects(param: str, items: object) -> None:
    """Raises DeclinedError unless the parameter is a list of objects."""
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise wrong_type(param, "an array of objects")


def check_caching(body: Json, key: str, lifetimes: Sequence[str]) -> None:
    """Raises DeclinedError for a mode or a lifetime that the API lacks.

    They are looked for in the request's options, and in the markers of the messages under `key`.
    """
    _check_setting(OPTIONS, body.get(OPTIONS), ("implicit", "explicit"), lifetimes)
    for index, message in enumerate(as_list(body.get(key))):
        for field in ("content", "output"):
            if not isinstance(message.get(field), list):
                continue
            for position, part in enumerate(message[field]):
                if isinstance(part, dict) and _MARKER in part:
                    path = f"{key}[{index}].{field}[{position}].{_MARKER}"
                    _check_setting(path, part[_MARKER], ("explicit",), lifetimes)


def _check_setting(
    path: str, setting: object, modes: Sequence[str], lifetimes: Sequence[str]
) -> None:
    if setting is None:
        return
    name = path.rpartition(".")[-1]
    if not isinstance(setting, dict):
        raise wrong_type(name, "an object")
    for key, allowed in (("mode", modes), ("ttl", lifetimes)):
        value = setting.get(key)
        if value is not None and value not in allowed:
            supported = either(map(repr, allowed), "and")
            raise DeclinedError(
                400,
                f"Invalid value: {value!r}. Supported values are: {supported}.",
                f"a {name}.{key} that this API lacks",
                code="invalid_value",
                param=f"{path}.{key}",
            )


def details_of(typed: Json) -> Json:
    """Returns the fields of a tool, a call, a choice or a format.

    Chat puts them under the name of the type, and Responses beside the type.
    """
    return as_object(typed.get(str(typed.get("type")))) or typed


def wanted_tools(declared: object, choice: object) -> Wanted:
    """Returns the client's tools that `tool_choice` allows, and whether it forces one."""
    tools = [_tool(tool) for tool in objects_in(declared) if tool.get("type") in _TOOL_TYPES]
    if choice == "none":
        return Wanted()
    if not isinstance(choice, dict):
        # Mistral and some gateways call it "any".
        return Wanted(tools=tools, must_call=choice in ("required", "any"))
    named, must_call = [choice], True
    if choice.get("type") == "allowed_tools":
        allowed = details_of(choice)
        named, must_call = objects_in(allowed.get("tools")), allowed.get("mode") == "required"
    names = [details_of(tool).get("name") for tool in named]
    return Wanted(tools=[tool for tool in tools if tool.name in names], must_call=must_call)


def _tool(declared: Json) -> Tool:
    details = details_of(declared)
    name = str(details.get("name"))
    if declared["type"] == "custom":
        return Tool(name, None)
    return Tool(name, as_object(details.get("parameters")))


def is_custom(name: str, wanted: Wanted) -> bool:
    """Tells whether the tool of this name takes free text."""
    return Tool(name, None) in wanted.tools


def schema_of(output_format: object) -> Json | None:
    """Returns the schema that a `response_format` or a `text.format` asks for, if any."""
    output = as_object(output_format)
    if output.get("type") not in ("json_schema", "json_object"):
        return None
    return as_object(details_of(output).get("schema")) or ANY_OBJECT
