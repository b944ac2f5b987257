"""The JSON Schema that is published for editors and other tools."""

from typing import Any

from dyneff.protocol.model import Protocol


def published_schema() -> dict[str, Any]:
    """The models' schema, with the shorthands that their validators take."""
    schema: dict[str, Any] = _with_shorthands(Protocol.model_json_schema())
    return schema


def _with_shorthands(node: Any) -> Any:
    if isinstance(node, list):
        return [_with_shorthands(each) for each in node]
    if not isinstance(node, dict):
        return node
    found = {key: value if key == "default" else _with_shorthands(value) for key, value in node.items()}
    if node.get("type") == "string" and not node.keys() & {"enum", "const", "pattern"}:
        return found | {"type": ["string", "number"]}  # a name such as the id 291101
    if node.get("type") == "array":
        forms = node["items"].get("anyOf", [node["items"]])
        if any(form.get("type") == "string" for form in forms):
            return found | {"type": ["array", "string"]}  # one name for a list of one
    return found
