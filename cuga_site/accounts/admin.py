"""People and their access in the admin."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.contrib.auth.admin import GroupAdmin, UserAdmin
from django.contrib.auth.models import Group, User
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern, path

from agent.admin.base import BaseAdmin
from agent.admin.page import admin_page
from agent.config import config
from agent.rest import signed_in
from cuga_site.accounts.models import ApiToken
from cuga_site.accounts.rights import held_groups, held_permissions, may_manage
from cuga_site.accounts.sign_in import LIFETIME, issue_link

admin.site.site_header = admin.site.site_title = "cuga-flows"
admin.site.index_title = "Overview"
admin.site.unregister([User, Group])


class InvitationForm(forms.ModelForm):
    class Meta:
        model = User
        fields = ("username", "first_name", "last_name", "email", "groups", "is_staff")
        widgets = {"groups": forms.CheckboxSelectMultiple}
        help_texts = {"email": "Flows read this and the name where a task says “me” or “my”. No mail is sent."}


class GrantingAdmin(BaseAdmin):
    """Its forms offer only the groups and permissions that whoever fills them in holds."""

    def formfield_for_manytomany(self, db_field: Any, request: HttpRequest, **options: Any) -> Any:
        held = held_groups if db_field.name == "groups" else held_permissions
        return super().formfield_for_manytomany(db_field, request, queryset=held(signed_in(request)), **options)

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return super().has_change_permission(request, obj) and (obj is None or self.holds(signed_in(request), obj))

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return super().has_delete_permission(request, obj) and (obj is None or self.holds(signed_in(request), obj))

    def holds(self, manager: User, obj: Any) -> bool:
        raise NotImplementedError


@admin.register(Group)
class TeamAdmin(GrantingAdmin, GroupAdmin):
    def holds(self, manager: User, obj: Group) -> bool:
        return held_groups(manager).contains(obj)


@admin.register(User)
class PeopleAdmin(GrantingAdmin, UserAdmin):
    actions = ("make_links", "deactivate")
    list_display = ("username", "email", "first_name", "last_name", "is_active", "is_staff", "last_login")

    def holds(self, manager: User, obj: User) -> bool:
        return may_manage(manager, obj)

    def get_readonly_fields(self, request: HttpRequest, obj: User | None = None) -> tuple[str, ...]:
        return () if request.user.is_superuser else ("is_superuser",)

    def get_urls(self) -> list[URLPattern]:
        return [path("invite/", self.admin_site.admin_view(self.invite), name="auth_user_invite"), *super().get_urls()]

    def invite(self, request: HttpRequest) -> HttpResponse:
        if not (self.has_add_permission(request) and self.has_change_permission(request)):
            raise PermissionDenied
        form = InvitationForm(request.POST or None)
        form.fields["groups"].queryset = held_groups(signed_in(request))  # type: ignore[attr-defined]
        if not form.is_valid():
            return admin_page(self, request, "form_page.html", "Invite a colleague", form=form)
        form.instance.set_unusable_password()
        self.log_addition(request, user := form.save(), "Invited")
        return self._links(request, [user])

    @admin.action(description="Make a sign-in link", permissions=["change"])
    def make_links(self, request: HttpRequest, queryset: QuerySet[User]) -> HttpResponse:
        users = self._managed(request, queryset.filter(is_active=True))
        for user in users:
            self.log_change(request, user, "Made a sign-in link")
        return self._links(request, list(users))

    @admin.action(description="Deactivate, ending tokens and approvals", permissions=["change"])
    def deactivate(self, request: HttpRequest, queryset: QuerySet[User]) -> None:
        if any(user == request.user for user in queryset):
            return messages.error(request, "You cannot deactivate yourself. Nothing was changed.")
        for user in self._managed(request, queryset):
            user.is_active = False
            user.save(update_fields=["is_active"])
            self.log_change(request, user, "Deactivated")
        return messages.success(request, f"Deactivated: {', '.join(user.username for user in queryset)}.")

    def _managed(self, request: HttpRequest, users: QuerySet[User]) -> QuerySet[User]:
        if not all(self.has_change_permission(request, user) for user in users):
            raise PermissionDenied
        return users

    def _links(self, request: HttpRequest, users: list[User]) -> HttpResponse:
        site = (config().server.public_url or request.build_absolute_uri("/")).rstrip("/")
        links = [(user, site + issue_link(user)) for user in users]
        return admin_page(self, request, "auth/user/links.html", "Sign-in links", links=links, days=LIFETIME.days)


@admin.register(ApiToken)
class ApiTokenAdmin(BaseAdmin):
    """Users make their own tokens. Here an operator sees and revokes them."""

    list_display = fields = ("name", "user", "hint", "reach", "created_at", "used_at", "expires_at")
    list_select_related = ("user",)
    search_fields = ("name", "user__username", "hint")

    def has_add_permission(self, request: HttpRequest, obj: ApiToken | None = None) -> bool:
        return False

    has_change_permission = has_add_permission
