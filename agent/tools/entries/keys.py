"""A server's entry, as mcp_servers.yaml and the admin give it."""

import difflib
from typing import Annotated, Any, Literal, Self

import jmespath
from jmespath.exceptions import JMESPathError
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, field_validator, model_validator

from agent.tools.naming import snake_case


def _rule(text: str) -> str:
    try:
        jmespath.compile(text)
    except JMESPathError:
        raise ValueError("should be never, or a JMESPath expression such as status == 'error'") from None
    return text


FailureRule = Annotated[str, AfterValidator(_rule)]


class Keys(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def known_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            raise ValueError("should be a mapping of keys to values")
        for key in given.keys() - cls.model_fields.keys():
            known = [name for name in cls.model_fields if name != "ignored"]
            nearest = difflib.get_close_matches(str(key), known, 1)
            advice = f"Did you mean {nearest[0]}?" if nearest else f"The keys are {', '.join(known)}"
            raise ValueError(f"unknown key {str(key).split(':')[0]}. {advice}")
        return {key: value for key, value in given.items() if value is not None}


class Auth(Keys):
    type: Literal["bearer", "basic", "header", "api-key", "query", "oauth2", "env"]
    value: str = Field(default="", repr=False)
    key: str = ""
    token_url: str = ""
    client_id: str = ""
    client_secret: str = Field(default="", repr=False)
    refresh_token: str = Field(default="", repr=False)
    scope: str = ""
    per_user: bool = False
    authorize_url: str = ""

    @model_validator(mode="after")
    def complete(self) -> Self:
        needed = ["value", "key"] if self.type in ("header", "query") else ["value"]
        if self.type == "oauth2":
            needed = ["token_url", "client_id", "refresh_token" if self.refresh_token else "client_secret"]
        if self.per_user and (self.value or self.refresh_token):
            raise ValueError("per_user takes no value and no refresh_token, since each user gives their own")
        if self.per_user:
            needed = ["key"] if self.type in ("header", "query", "env") else []
            needed += ["authorize_url", "token_url", "client_id"] if self.authorize_url or self.token_url else []
        elif self.authorize_url or self.type == "env":
            raise ValueError(f"{'authorize_url' if self.authorize_url else 'type env'} needs per_user: true")
        if missing := [name for name in needed if not getattr(self, name)]:
            raise ValueError(f"type {self.type} needs {' and '.join(missing)}")
        return self


class DeclaredPaging(Keys):
    """Places in a reply are written as meta.next, or as a header's name."""

    items: str = Field(default="", description="Where the reply has its list, such as data.orders.")
    offset: str = Field(default="", description="The argument that takes the number of records to skip.")
    page: str = Field(default="", description="The argument that takes the number of a page.")
    cursor: str = Field(default="", description="The argument that takes a token, or a value of the last record.")
    size: str = Field(default="", description="The argument that takes the size of a page.")
    next: str = Field(default="", description="The field or header with the token or link for the next page.")
    last: str = Field(default="", description="The field of the last record that the cursor takes, such as id.")
    more: str = Field(default="", description="The field or header that is true while more follow.")
    total: str = Field(default="", description="The field or header with the number of all records.")

    @model_validator(mode="after")
    def one_way(self) -> Self:
        if len(self.arguments.keys() - {"size"}) > 1:
            raise ValueError("give only one of offset, page and cursor")
        if self.last and (self.next or not self.cursor):
            raise ValueError("last needs cursor, and does not go with next")
        return self

    @property
    def arguments(self) -> dict[str, str]:
        return {role: name for role in ("offset", "page", "cursor", "size") if (name := getattr(self, role))}


class Override(Keys):
    operation_id: str
    paging: DeclaredPaging | Literal["none"] | None = None
    fails_when: FailureRule = ""
    description: str = ""
    drop_query_parameters: list[str] = []
    drop_request_body_parameters: list[str] = []

    @field_validator("paging", mode="plain")
    @classmethod
    def declared_or_none(cls, given: Any) -> Any:
        return given if given == "none" else DeclaredPaging.model_validate(given)


class Entry(Keys):
    type: Literal["openapi", "mcp"] = "openapi"
    url: str = Field(default="", repr=False)
    command: str = ""
    args: list[str] = Field(default=[], repr=False)
    env: dict[str, str] = Field(default={}, repr=False)
    cwd: str = ""
    transport: Literal["stdio", "sse", "http"] | None = None
    description: str = ""
    disabled: bool = False
    include: list[str] = []
    exclude: list[str] = []
    reads: list[str] = []
    fails_when: FailureRule = ""
    api_overrides: list[Override] = []
    auth: Auth | None = None
    headers: dict[str, str] = Field(default={}, repr=False)
    allowed_hosts: list[str] = []
    base_url: str = Field(default="", repr=False)
    ca_file: str = ""
    calls_per_second: float | None = Field(default=None, gt=0)
    ignored: list[str] = []  # the keys that only other MCP clients know

    @field_validator("env", "headers", mode="before")
    @classmethod
    def flags_as_text(cls, env: Any) -> Any:
        if not isinstance(env, dict):
            return env
        return {name: str(value).lower() if isinstance(value, bool) else value for name, value in env.items()}

    @model_validator(mode="after")
    def reachable(self) -> Self:
        if bool(self.url) == bool(self.command):
            raise ValueError("give either url or command")
        if self.transport and (self.transport == "stdio") != bool(self.command):
            raise ValueError(f"transport {self.transport} needs {'a url' if self.command else 'a command'}")
        if self.auth and self.per_user and (self.auth.type == "env") != bool(self.command):
            raise ValueError("a command takes each user's credential by auth of type env, and a url by any other type")
        if self.auth and self.auth.type == "oauth2" and not (self.auth.token_url or self.is_mcp):
            raise ValueError("auth of type oauth2 needs authorize_url, token_url and client_id, except for MCP")
        return self

    @property
    def per_user(self) -> bool:
        return bool(self.auth and self.auth.per_user)

    @property
    def is_mcp(self) -> bool:
        return self.type == "mcp" or bool(self.command or self.transport)

    def includes(self, *names: str) -> bool:
        return (not self.include or _among(names, self.include)) and not _among(names, self.exclude)

    def marks_as_read(self, *names: str) -> bool:
        return _among(names, self.reads)

    def override_of(self, name: str) -> Override:
        matching = (given for given in self.api_overrides if snake_case(given.operation_id) == snake_case(name))
        return next(matching, None) or Override(operation_id=name)


def _among(names: tuple[str, ...], listed: list[str]) -> bool:
    return not set(map(snake_case, listed)).isdisjoint(map(snake_case, names))
