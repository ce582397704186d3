"""The form on a previewed batch's page that says how its file is to be read."""

from typing import Any

from django import forms
from django.forms.boundfield import BoundField

from agent.errors import Refused
from agent.tables.cells import Choices
from cuga_site.batches.models import Batch
from cuga_site.batches.upload import Settings

COLUMN = "column-"


def _choice(label: str, options: dict[str, str], otherwise: str = "As the file shows") -> forms.ChoiceField:
    return forms.ChoiceField(label=label, choices={"": otherwise} | options, required=False)


class ReadingForm(forms.Form):
    sheet = _choice("Sheet", {})
    header_row = forms.IntegerField(label="Row of the headings, or 0 for none", min_value=0, required=False)
    decimal_mark = _choice("Numbers", {"point": "1,234.5", "comma": "1.234,5"})
    date_order = _choice("Dates", {"day-first": "31/12/2026", "month-first": "12/31/2026"})
    hidden_rows = _choice("Hidden rows", {"skip": "Skip them", "read": "Read them"}, "Ask me")
    summary_rows = _choice("Totals, units and footnotes", {"skip": "Skip them", "read": "Read them"}, "Skip if sure")

    def __init__(self, batch: Batch, data: Any = None) -> None:
        read = batch.reading
        found = {"sheet": "" if read.get("asks") == "sheet" else read["sheet"], "header_row": read["header_row"]}
        mapped = {COLUMN + name: column for name, column in batch.parameters.items()}
        super().__init__(data, initial=read["choices"] | found | mapped, auto_id=False)
        if len(read["sheets"]) > 1:
            self.fields["sheet"] = _choice("Sheet", {name: name for name in read["sheets"]}, "Choose one")
        else:
            del self.fields["sheet"]
        columns = {name: name for name in batch.columns}
        for each in batch.version.signature if batch.version and columns else ():
            otherwise = "Choose one" if each.required else "None: use its default"
            self.fields[COLUMN + each.name] = _choice(f"Column for {each.name}", columns, otherwise)
        self.order_fields([read.get("asks", "")])

    def groups(self) -> list[list[BoundField]]:
        return [[field for field in self if field.name.startswith(COLUMN) == is_column] for is_column in (False, True)]

    def settings(self) -> Settings:
        """Another sheet has another row of headings, and another row has other columns."""
        if not self.is_valid():
            raise Refused(" ".join(f"{self[name].label}: {errors[0]}" for name, errors in self.errors.items()))
        given = {name: None if value == "" else value for name, value in self.cleaned_data.items()}
        columns = {name.removeprefix(COLUMN): given.pop(name) for name in list(given) if name.startswith(COLUMN)}
        if "sheet" in self.changed_data and "header_row" not in self.changed_data:
            given["header_row"] = None
        return Settings(Choices(**given), {} if {"sheet", "header_row"} & {*self.changed_data} else columns, asks=True)
