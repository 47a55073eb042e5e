"""A JSON Schema of scenarios, for editors. It knows the keys; only loading checks the values."""

import json

from pydantic.json_schema import GenerateJsonSchema, NoDefault

from cachecast.scenario.schema import Scenario
from cachecast.traffic.kinds import KINDS


class _Generator(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: object) -> bool:
        return False

    def get_default_value(self, schema: object) -> object:
        """Defaults are held in seconds and the like, which is not how users write them."""
        return NoDefault


def json_schema() -> str:
    schema = Scenario.model_json_schema(schema_generator=_Generator)
    for name, kind in KINDS.items():
        schema["$defs"][kind.__name__]["properties"]["kind"] = {"const": name}
    heading = {"$schema": _Generator.schema_dialect, "title": "cachecast scenario"}
    return json.dumps(heading | schema | heading, indent=1) + "\n"


if __name__ == "__main__":
    print(json_schema(), end="")
