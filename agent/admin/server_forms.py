"""The forms of a tool server's pages."""

from typing import Any

import yaml
from django import forms

from agent.models import ToolServer
from agent.tools import registry
from agent.tools.connections.secrets import HIDDEN, REFERENCE, Secrets, is_secret
from agent.tools.entries.keys import DeclaredPaging, Override
from agent.tools.entries.reading import FILE_NAME, BadEntry, checked, parse_yaml, server_name, validated
from agent.values import Json

EXAMPLE = "url: https://crm.example.com/openapi.json\nauth:\n  type: bearer\n  value: env://CRM_TOKEN"


class ServerForm(forms.ModelForm):
    definition = forms.CharField(
        required=False,
        widget=forms.Textarea({"rows": 10, "cols": 80, "placeholder": EXAMPLE}),
        help_text=f"The keys of an entry, in YAML or JSON, or what an MCP server's README shows. "
        f"Leave it empty for a server that {FILE_NAME} defines. "
        f"A credential that you type here shows as {HIDDEN} afterwards; env://NAME keeps it out of the database.",
    )

    class Meta:
        model = ToolServer
        fields = ("name", "definition", "enabled", "restricted", "read_groups", "write_groups")
        error_messages = {
            "name": {"unique": "This name is in the list already. Change it there, so that its rules hold."}
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        try:
            self._stored = parse_yaml(self.instance.definition)
        except BadEntry:
            self._stored = None
        if self._stored:
            self.initial["definition"] = as_yaml(_masked(self._stored))

    def clean_name(self) -> str:
        return server_name(self.cleaned_data["name"])

    def clean_definition(self) -> str:
        name, text = self.cleaned_data.get("name", self.instance.name), self.cleaned_data["definition"]
        in_file = name in registry.file_entries()
        if (text and in_file) or not (text or in_file or self.instance.pk):
            why = "defines this name too. Choose another, or leave this empty" if in_file else "has no such server"
            raise forms.ValidationError(f"{FILE_NAME} {why}.")
        if not text:
            return ""
        if isinstance(problem := checked(name, text), str):
            raise forms.ValidationError(f"This server cannot be saved, because {problem}")
        return as_yaml(_unmasked(parse_yaml(text), self._stored))

    def clean(self) -> dict[str, Any]:
        super().clean()  # which has the name checked for being unique
        given = self.cleaned_data
        if given.get("read_groups") or given.get("write_groups"):
            given["restricted"] = True
        return given


class DeclarationForm(forms.Form):
    """What an operator declares of one tool. It cleans to the keys of an override."""

    unpaged = forms.BooleanField(
        required=False, label="Never paged", help_text="Give each reply as it comes, whatever it seems to say of more."
    )
    fails_when = forms.CharField(
        required=False,
        help_text="A JMESPath expression that is true of a failure, such as status == 'error'. Or: never.",
    )

    def __init__(self, data: Any, declared: dict[str, Json]) -> None:
        paging = declared.get("paging")
        initial = {**declared, "unpaged": paging == "none", **(paging if isinstance(paging, dict) else {})}
        super().__init__(data, initial=initial)
        for name, field in DeclaredPaging.model_fields.items():
            self.fields[name] = forms.CharField(required=False, help_text=field.description or "")
        self.order_fields(DeclaredPaging.model_fields)

    def clean(self) -> dict[str, Any]:
        given = self.cleaned_data
        paging = {name: given[name] for name in DeclaredPaging.model_fields if given.get(name)}
        if paging and given["unpaged"]:
            raise forms.ValidationError("A tool that is never paged has no paging. Clear one or the other.")
        keys = {"paging": "none" if given["unpaged"] else paging, "fails_when": given.get("fails_when")}
        keys = {key: value for key, value in keys.items() if value}
        try:
            validated(Override, {"operation_id": "", **keys})
        except BadEntry as error:
            raise forms.ValidationError(f"{error}.") from None
        return keys


def as_yaml(value: Json) -> str:
    return yaml.safe_dump(value, sort_keys=False, allow_unicode=True)


def _masked(value: Json, key: str = "") -> Json:
    if isinstance(value, dict):
        return {name: _masked(item, str(name)) for name, item in value.items()}
    if isinstance(value, list):
        return [
            _masked(item, before if str(before).startswith("-") else "")
            for before, item in zip(["", *value], value, strict=False)
        ]
    text = str(value)
    if value is None or isinstance(value, bool) or key in ("key", "operation_id") or REFERENCE.search(text):
        return value
    if key in ("value", "client_secret", "refresh_token"):
        return HIDDEN
    secrets = Secrets()
    secrets.resolve_url(text)  # notes the credentials that an address holds
    secrets.add_if_secret(*(text.split("=", 1) if text.startswith("-") and "=" in text else (key, text)))
    if is_secret(key, text):
        return HIDDEN
    return value if secrets.mask_error(text) == text else secrets.mask_error(text)


def _unmasked(value: Json, stored: Json, key: str = "") -> Json:
    """Put back what `_masked` hid, wherever it was left as shown."""
    if isinstance(value, dict):
        known = stored if isinstance(stored, dict) else {}
        return {name: _unmasked(item, known.get(name), str(name)) for name, item in value.items()}
    if isinstance(value, list) and value != ["secret"]:
        items = stored if isinstance(stored, list) else []
        return [_unmasked(item, items[index] if index < len(items) else None) for index, item in enumerate(value)]
    if not isinstance(value, list) and HIDDEN not in str(value):
        return value
    if stored is None or _masked(stored, key) != value:
        raise forms.ValidationError(f"{key or 'A value'} was changed but still holds {HIDDEN}. Type it in full.")
    return stored
