from copy import copy
from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.core.files.uploadedfile import UploadedFile

from agent.errors import Refused
from agent.values import digest
from flows.compatibility.names import check_shared_names
from flows.files.format import MAX_BYTES, FileFlow, flow_in, parse_document
from flows.models import SavedFlow
from flows.saving.curation import Edit, VerifiedEdit, side_effects, verify_edit

CHANGED_MEANWHILE = "The flow has had a new version since you opened this page. Save again to replace that with yours."
DOES_LESS = "The flow would do less than it does now. Save again if that is meant."


class FlowForm(forms.ModelForm):
    """A change to the code, the patterns or the examples is verified while the form is cleaned."""

    code = forms.CharField(widget=forms.Textarea({"rows": 14, "class": "code", "spellcheck": "false", "wrap": "off"}))
    patterns = forms.CharField(
        required=False,
        widget=forms.Textarea({"rows": 3, "class": "code"}),
        help_text="One on each line, with {slots} named like the parameters. Empty: learn them from the examples.",
    )
    dropped = forms.MultipleChoiceField(label="Drop examples", required=False, widget=forms.CheckboxSelectMultiple)
    new_results = forms.BooleanField(
        label="The results are meant to change",
        required=False,
        help_text="Gives up the recordings, and checks the code in a dry run on live data instead.",
    )
    base = forms.IntegerField(widget=forms.HiddenInput)
    agreed = forms.CharField(required=False, widget=forms.HiddenInput)
    new_name = forms.CharField(required=False, max_length=80, help_text="Its former names keep leading to it.")
    new_owner = forms.ModelChoiceField(
        User.objects.filter(is_active=True).order_by("username"),
        required=False,
        help_text="This deletes the recordings, which are the present owner's data.",
    )

    class Meta:
        model = SavedFlow
        fields = ("description", "enabled", "groups")
        widgets = {"description": forms.Textarea({"rows": 2}), "groups": forms.CheckboxSelectMultiple}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.edit: VerifiedEdit | None = None
        version = self.instance.version
        self.initial.update(code=version.code, patterns="\n".join(version.patterns), base=version.pk)
        if isinstance(dropped := self.fields.get("dropped"), forms.MultipleChoiceField):
            dropped.choices = list(enumerate(example.task for example in version.examples))

    def clean_description(self) -> str:
        return forms.CharField(max_length=2000, required=False).clean(self.cleaned_data["description"])

    def clean(self) -> dict[str, Any]:
        given, flow = self.cleaned_data, self.instance
        try:
            check_shared_names(flow, given.get("groups", ()), flow.names)
        except Refused as refusal:
            self.add_error("groups", str(refusal))
        if self.errors or not (edit := self._edit()):
            return given
        if given["base"] != flow.current_id:
            raise self._asking("base", flow.current_id, [CHANGED_MEANWHILE])
        try:
            self.edit = verify_edit(flow, edit)
        except Refused as refusal:
            problems = getattr(refusal, "problems", [str(refusal)])
            raise forms.ValidationError(["The edit failed verification, so nothing was saved.", *problems]) from None
        if (lost := side_effects(edit, self.edit)) and given["agreed"] != digest(lost):
            raise self._asking("agreed", digest(lost), [DOES_LESS, *lost])
        return given

    def _asking(self, field: str, value: object, why: list[str]) -> forms.ValidationError:
        """Show the form again with a hidden value, so that saving once more agrees."""
        shown: Any = copy(self.data)
        shown[field], self.data = value, shown
        return forms.ValidationError(why)

    def _edit(self) -> Edit | None:
        given, version = self.cleaned_data, self.instance.version
        code = given["code"].replace("\r\n", "\n") + "\n"
        patterns = [line.strip() for line in given["patterns"].splitlines() if line.strip()]
        if (code, patterns, given["dropped"]) == (version.code, version.patterns, []):
            return None
        examples = [each for index, each in enumerate(version.examples) if str(index) not in given["dropped"]]
        return Edit(code, patterns, examples, given["new_results"])


class ImportForm(forms.Form):
    file = forms.FileField(help_text="A flow's JSON file, from saved_flows/ or an export. It is verified first.")
    owner = forms.ModelChoiceField(User.objects.filter(is_active=True).order_by("username"))

    def clean_file(self) -> FileFlow:
        upload: UploadedFile = self.cleaned_data["file"]
        try:
            return flow_in(parse_document(upload.read(MAX_BYTES + 1)))
        except Refused as refusal:
            raise forms.ValidationError(str(refusal)) from None


class MatchForm(forms.Form):
    task = forms.CharField(widget=forms.TextInput({"size": 70}))
    user = forms.ModelChoiceField(User.objects.filter(is_active=True).order_by("username"), label="Sent by")


class DuplicateForm(forms.Form):
    name = forms.CharField(max_length=80, required=False, help_text="Empty: the same name, ending in _copy.")
    owner = forms.ModelChoiceField(
        User.objects.filter(is_active=True).order_by("username"),
        help_text="The copy starts disabled. Another owner gets none of the recorded data.",
    )
