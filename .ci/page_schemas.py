"""Print the API's schemas as one JSON Schema, from which `make lint` generates the page's types."""

import json

from handful.service.app import create_api


def untitled(schema: dict[str, object]) -> dict[str, object]:
    """The generator would make a type of every field that has a title."""
    return {key: x for key, x in schema.items() if key != "title" or not isinstance(x, str)}


schemas = json.dumps(create_api().openapi()["components"]["schemas"])
definitions = json.loads(schemas.replace("#/components/schemas/", "#/$defs/"), object_hook=untitled)
print(json.dumps({"type": "object", "$defs": definitions}))
