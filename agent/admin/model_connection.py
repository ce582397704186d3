"""Connect a model in the browser: give its address and key, choose among its models, and test it. For superusers."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, path
from django.views.decorators.debug import sensitive_post_parameters

from agent.admin.base import BaseAdmin
from agent.admin.page import admin_page
from agent.encryption import decrypt, encrypt
from agent.llm.client import Prompt, complete
from agent.llm.endpoint import OPENAI_URL, ModelError, endpoint_at, is_set_in_environment, models_at
from agent.llm.failures import explained
from agent.models import ModelConnection

TEST = Prompt([{"role": "user", "content": "Say OK."}], max_tokens=16)


class AddressForm(forms.Form):
    address = forms.CharField(
        initial=OPENAI_URL,
        widget=forms.TextInput({"size": 60}),
        help_text="Of an OpenAI-compatible API. It usually ends in /v1.",
    )
    key = forms.CharField(
        required=False,
        widget=forms.PasswordInput({"autocomplete": "off", "size": 60}),
        help_text="It is stored encrypted, and never shown again. Leave it empty to keep the key of the same address.",
    )


class ChoiceForm(forms.Form):
    sealed = forms.CharField(widget=forms.HiddenInput)  # the address, the key and the models, encrypted
    name = forms.CharField(label="Model", max_length=200)

    def offer(self, names: list[str]) -> "ChoiceForm":
        if names:
            self.fields["name"].widget = forms.Select(choices=[(name, name) for name in names])
        else:
            self.fields["name"].help_text = "This server lists no models. Type the name of one."
        return self


@admin.register(ModelConnection)
class ModelConnectionAdmin(BaseAdmin):
    def has_module_permission(self, request: HttpRequest, obj: ModelConnection | None = None) -> bool:
        return request.user.is_active and request.user.is_superuser

    has_view_permission = has_change_permission = has_module_permission

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(sensitive_post_parameters("key")(self.connection_view))
        return [path("", view, name="agent_modelconnection_changelist")]

    def connection_view(self, request: HttpRequest) -> HttpResponse:
        if not self.has_change_permission(request):
            raise PermissionDenied
        stored = ModelConnection.objects.first()
        if "disconnect" in request.POST:
            ModelConnection.objects.all().delete()
            messages.success(
                request, "The model is disconnected, and its key deleted. Restart cuga to use the local one."
            )
            return redirect(request.path)
        form = _choice(request.POST) if "sealed" in request.POST else _address(request.POST, stored)
        if isinstance(form, ModelConnection):
            form.save()
            messages.success(request, f"{form.name} answered, and is connected.")
            return redirect(request.path)
        context = {"form": form, "stored": stored, "overruled": is_set_in_environment()}
        return admin_page(self, request, "agent/model_connection.html", "Connect a model", **context)


def _address(posted: Any, stored: ModelConnection | None) -> forms.Form:
    """The form again, or the next one. A stored key goes to no other address than its own."""
    import openai

    form = AddressForm(posted or None, initial={"address": stored.address} if stored else None)
    if not form.is_valid():
        return form
    address, key = form.cleaned_data["address"], form.cleaned_data["key"]
    key = key or (stored and stored.address == address and stored.key) or ""
    try:
        names = sorted(models_at(endpoint := endpoint_at(address, key, "", connected=True)))
    except ModelError as error:
        form.add_error(None, str(error))
        return form
    except (openai.NotFoundError, ValueError, AttributeError, TypeError):
        names = []
    except openai.OpenAIError as error:
        form.add_error(None, explained(error, endpoint))
        return form
    return ChoiceForm(initial={"sealed": encrypt([address, key, names]), "name": stored and stored.name}).offer(names)


def _choice(posted: Any) -> forms.Form | ModelConnection:
    if not (sealed := decrypt(posted["sealed"])):
        return AddressForm()
    (address, key, names), form = sealed, ChoiceForm(posted)
    if form.offer(names).is_valid():
        try:
            complete(TEST, endpoint=endpoint_at(address, key, form.cleaned_data["name"], connected=True))
            return ModelConnection(pk=1, address=address, encrypted_key=encrypt(key), name=form.cleaned_data["name"])
        except ModelError as error:
            form.add_error(None, str(error))
    return form
