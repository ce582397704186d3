"""What an open chat has yet to be sent. All of it is read from the database."""

from dataclasses import asdict, dataclass, field
from importlib import import_module
from uuid import UUID

from django.conf import settings
from django.contrib.auth import get_user
from django.db.models import Q, QuerySet
from django.http import HttpRequest

from agent.models import Conversation, Run
from agent.runs import wakeups
from agent.values import Json
from cuga_site.chat.cards import TURNS, rendered_cards
from cuga_site.server.security import is_our_origin

# Between looks, in case a wake-up is lost. A look costs about half a replay, so a run that stands still gets fewer.
BUSY_SECONDS, STILL_SECONDS, IDLE_SECONDS = 1.0, 8.0, 20.0


@dataclass(frozen=True)
class Subject:
    """A conversation, or a run that has none together with the runs that follow from it."""

    id: UUID
    is_conversation: bool

    @property
    def group(self) -> str:
        return wakeups.conversation_group(self.id) if self.is_conversation else wakeups.run_group(self.id)

    @property
    def runs(self) -> QuerySet[Run]:
        if self.is_conversation:
            return Run.objects.filter(conversation=self.id)
        sequels = Run.objects.filter(source=self.id).values("pk")
        return Run.objects.filter(Q(pk=self.id) | Q(source=self.id) | Q(source__in=sequels))

    def belongs_to(self, user_id: int | None) -> bool:
        model = Conversation if self.is_conversation else Run
        return user_id is not None and model.objects.filter(pk=self.id, owner=user_id).exists()


@dataclass
class Watch:
    request: HttpRequest
    subject: Subject
    pause: float = BUSY_SECONDS
    _states: dict[str, tuple[object, ...]] = field(default_factory=dict)
    _stamps: dict[str, str] = field(default_factory=dict)

    def allowed(self) -> bool:
        """The session is read afresh, so signing out, a new password and deactivation all end a watch."""
        request, store = self.request, import_module(settings.SESSION_ENGINE).SessionStore
        request.session = store(request.COOKIES.get(settings.SESSION_COOKIE_NAME))
        return is_our_origin(request) and self.subject.belongs_to(get_user(request).pk)

    def news(self, woken: set[str]) -> list[Json] | None:
        """The cards that have changed since the last call, or None if the watch is over."""
        if not self.allowed():
            return None
        recent = self.subject.runs.values_list("pk", "source", "status", "due_at")[:TURNS]
        unannounced = not self.subject.is_conversation  # such a run sends a wake-up only when it settles
        stale, busy = set(woken), False
        for run_id, source_id, status, due_at in recent:
            busy |= status in Run.BUSY
            if unannounced or status in Run.BUSY or self._states.get(str(run_id)) != (status, due_at):
                stale |= {str(run_id), str(source_id or run_id)}  # a source shows whether it is being saved
            self._states[str(run_id)] = (status, due_at)
        cards = rendered_cards(self.subject.runs.filter(pk__in=stale)) if stale else []
        changed = [card for card in cards if self._stamps.get(card.anchor) != card.stamp]
        self._stamps |= {card.anchor: card.stamp for card in changed}
        busy_pause = BUSY_SECONDS if changed or unannounced else min(2 * self.pause, STILL_SECONDS)
        self.pause = busy_pause if busy else IDLE_SECONDS
        return [asdict(card) for card in changed]
