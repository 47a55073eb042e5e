"""A JSON Schema of scenarios, for editors. It knows the keys; only loading checks the values."""

import json

from pydantic.json_schema import GenerateJsonSchema, NoDefault

from cachecast.scenario.schema import Scenario
from cachecast.traffic.kinds import KINDS


class _Generator(GenerateJsonSchema):
    """Leaves titles and defaults out of the schema."""

    def field_title_should_be_set(self, schema: object) -> bool:
        """Returns False, since a title would only repeat the key."""
        return False

    def get_default_value(self, schema: object) -> object:
        """Returns no default: they are held in seconds and the like, not as users write them."""
        return NoDefault


def json_schema() -> str:
    """Returns the text of the schema, as scenario.schema.json holds it."""
    schema = Scenario.model_json_schema(schema_generator=_Generator)
    for name, kind in KINDS.items():
        schema["$defs"][kind.__name__]["properties"]["kind"] = {"const": name}
    heading = {"$schema": _Generator.schema_dialect, "title": "cachecast scenario"}
    # The first `heading` puts its keys at the top, and the second replaces pydantic's title.
    return json.dumps(heading | schema | heading, indent=1) + "\n"


if __name__ == "__main__":
    print(json_schema(), end="")
