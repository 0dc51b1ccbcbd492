"""Words pydantic's validation errors in the current language."""

from collections.abc import Mapping
from typing import Any

from medmagi.core.language import current_language, say

_BY_TYPE = {
    "greater_than": "it must be above {gt}",
    "greater_than_equal": "it must be {ge} or more",
    "less_than": "it must be below {lt}",
    "less_than_equal": "it must be {le} or less",
    "literal_error": "it must be {expected}",
    "too_long": "it may hold {max_length} items at most",
    "too_short": "it must hold {min_length} or more items",
    "string_too_long": "it may hold {max_length} characters at most",
    "string_too_short": "it must hold {min_length} or more characters",
}
_BY_KIND = {
    "int": "it must be a whole number",
    "float": "it must be a number",
    "finite": "it must be a number",
    "bool": "it must be true or false",
    "string": "it must be text",
    "path": "it must be a path",
    "list": "it must be a list",
    "dict": "it must be a table of names and values",
    "model": "it must be a table of names and values",
}


def complaint(problem: Mapping[str, Any]) -> str:
    """pydantic speaks only English. A validator of ours has already chosen its language."""
    wording = _BY_TYPE.get(problem["type"]) or _BY_KIND.get(problem["type"].partition("_")[0])
    if wording and current_language() != "en":
        return say(wording, **problem.get("ctx", {}))
    return str(problem["msg"]).removeprefix("Value error, ")
