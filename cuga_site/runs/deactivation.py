"""When a user is deactivated, nothing goes on in their name."""

import contextlib

from django.contrib.auth.models import User
from django.db.models.signals import post_save
from django.dispatch import receiver

from agent.errors import Conflict
from agent.models import Run
from cuga_site.runs.cancel import cancel_run


@receiver(post_save, sender=User)
def _end_access(instance: User, raw: bool, **_: object) -> None:
    if instance.is_active or raw:
        return
    for granted in (instance.api_tokens, instance.sign_in_links, instance.allowances):
        granted.all().delete()
    for run in instance.runs.exclude(status__in=Run.ENDED):
        with contextlib.suppress(Conflict):
            cancel_run(run, "The run was stopped, because its user was deactivated.")
