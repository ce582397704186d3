"""The OpenAPI document of the REST API."""

from typing import Any

from drf_spectacular import openapi
from drf_spectacular.extensions import OpenApiAuthenticationExtension

IDEMPOTENCY_KEY, LONGEST_KEY = "Idempotency-Key", 255
KEY_PARAMETER = {
    "in": "header",
    "name": IDEMPOTENCY_KEY,
    "schema": {"type": "string", "minLength": 1, "maxLength": LONGEST_KEY},
    "description": "For 24 hours, the same request with this key does nothing, and gets the outcome of the first.",
}
ERROR = {
    "type": "object",
    "required": ["detail"],
    "properties": {
        "detail": {"type": "string", "description": "The cause, and what to do about it."},
        "fields": {"type": "object", "additionalProperties": {"type": "string"}},
    },
}
ERRORS = {
    400: "The request is wrong.",
    401: "The token is missing, unknown, expired or revoked.",
    403: "You may not do this.",
    404: "There is no such thing, or it is someone else's.",
    429: "You are over a limit on requests or open runs.",
    503: "Something that the server needs is away.",
}
ERRORS_OF_CHANGES = {
    409: "The request does not fit the present state.",
    413: "The body is too large.",
    415: "The body has another type than this route takes.",
}


class BearerScheme(OpenApiAuthenticationExtension):
    target_class = "cuga_site.accounts.tokens.BearerAuthentication"
    name = "token"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer", "description": "From `cuga token`, or from /account/tokens/."}


class AutoSchema(openapi.AutoSchema):
    def _map_basic_serializer(self, serializer: Any, direction: str) -> Any:
        """A request with a field that its route does not know is refused."""
        schema = super()._map_basic_serializer(serializer, direction)
        return schema | {"additionalProperties": False} if direction == "request" else schema


def with_errors(result: dict[str, Any], **_: Any) -> dict[str, Any]:
    result["components"]["schemas"]["Error"] = ERROR
    content = {"application/json": {"schema": {"$ref": "#/components/schemas/Error"}}}
    for operations in result["paths"].values():
        for method, operation in operations.items():
            if method != "get":
                operation.setdefault("parameters", []).append(KEY_PARAMETER)
            for status, meaning in (ERRORS if method == "get" else ERRORS | ERRORS_OF_CHANGES).items():
                operation["responses"].setdefault(str(status), {"description": meaning, "content": content})
    return result
