"""Make a tool call and journal it, so that a write happens at most once however often its run resumes."""

import time
import uuid
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from agent.fair_pool import spare_connection
from agent.models import Step, Write
from agent.runs.approval import ASKED, LEFT_OUT, Approvals
from agent.runs.dry_run_replies import StandIns
from agent.runs.interruptions import Declined
from agent.runs.journal import CONNECT, Journal
from agent.runs.ledger import FRESH_READS, NO_EFFECT, REWORDED, Ledger, settle_by_person
from agent.runs.stored_calls import call_of
from agent.runs.trace import Call, is_marked
from agent.runs.unattended import Repeats, outlasted, terms_of
from agent.runs.write_meanings import Preview
from agent.tools.connections.accounts import REFUSED, connect_url
from agent.tools.tool import CallContext, OutcomeUnknown, Tool, ToolError, ToolUnavailable
from agent.values import Json, preview, storable, to_json

UNKNOWN_OUTCOME = "unknown_outcome"
OUTCOME_CHOICES = {"done": "It took effect: go on", "retry": "It did not: send it again"}
REPEAT_CHOICES = {"same": "The same task: do not repeat them", "new": "A new task: make its changes anew"}


class ToolCalls:
    def __init__(self, journal: Journal, dry: bool, samples: Sequence[Call] = ()) -> None:
        """In a dry run, the replies of `samples` give the stand-ins their shape."""
        self.journal, self.dry = journal, dry
        self.ledger, self.approvals = Ledger(journal), Approvals(journal)
        self.origin = ""  # the flow and version whose code is running
        self.after_failure = False  # whether code has failed in this run, or in an attempt before it
        self.pretended: list[Call] = []  # a dry run's writes, which no ledger holds
        self.read = lambda tool, arguments: invoke(tool, arguments, CallContext(journal.run.owner_id))
        self._stand_ins = StandIns(samples)
        self._repeats = Repeats(journal, terms) if (terms := terms_of(journal.run)) and terms.skip_hours else None
        self._earlier: dict[tuple[str, str], deque[Call]] = {}
        self._may_be_new_task = REWORDED in journal.run.request

    def settle_other_attempts(self) -> None:
        """Nothing runs while it is unknown what an earlier attempt wrote."""
        others = {write.pk: write for write in self.ledger.of_other_attempts}
        self.after_failure |= bool(others)

        def unknown() -> list[int]:
            return [pk for pk, write in others.items() if write.state == Write.State.OPEN]

        for write in (others[pk] for pk in self.journal.decide("unknown writes", unknown) if pk in others):
            choice = self._ask_outcome(Call(write.tool, write.arguments), write.error or "its run was stopped")
            settle_by_person(write, took_effect=choice == "done")

    def answer_from(self, earlier: Iterable[Call]) -> None:
        """From now on each of these answers one equal call, which is then not made."""
        self._earlier = defaultdict(deque)
        for call in earlier:
            self._earlier[call.key].append(call)

    @property
    def unrepeated(self) -> list[Call]:
        return [call for equal in self._earlier.values() for call in equal]

    def call(self, tool: Tool, arguments: dict[str, Json], line: int | None, ahead: Callable[[], Preview]) -> Call:
        """`ahead` gives the writes that would follow this call."""
        wanted = Call(tool.name, arguments, writes=tool.writes)
        if self._may_be_new_task and tool.writes:
            self._ask_before_skipping(wanted)
        if self._earlier and (equal := self._earlier.get(wanted.key)):
            earlier = replace(equal.popleft(), arguments=arguments, writes=tool.writes)
            return self._once(wanted, line, lambda: earlier)
        if self.dry and (tool.writes or is_marked(arguments)):
            stand_in = self._stand_ins.call(tool, arguments)  # made on a resume too, to keep the marks in step
            self.pretended += [stand_in] * tool.writes
            return self._once(wanted, line, lambda: stand_in)
        if not tool.writes:
            return self._persistently(tool, lambda: self._once(wanted, line, lambda: self.read(tool, arguments)))
        if (repeats := self._repeats) and (repeated := repeats.earlier(tool, wanted)):
            return self._once(wanted, line, lambda: repeated)
        coming = (lambda: repeats.left_out_of(ahead())) if repeats else ahead
        # The successor of failed code may mean the same change in other words.
        failed, record = self._made_by_failed_code(), tool.record_of(arguments)
        alike = [call for call in failed if call.tool == tool.name]
        if not self.journal.run.request.get(FRESH_READS):  # which show what was written, and may lead to other records
            alike = [call for call in alike if tool.record_of(call.arguments) == record]
        if (approval := self.approvals.obtain(wanted, coming, alike, failed)) == LEFT_OUT:
            return replace(wanted, repeated=True)  # like a repeat, it counts as no write made
        return self._persistently(tool, lambda: self._write(tool, wanted, line, approval))

    def _persistently(self, tool: Tool, attempt: Callable[[], Call]) -> Call:
        """A call that failed took no effect, so it may be made again once the run has waited for the cause to pass."""
        while (call := attempt()).error:
            if tool.per_user and call.status == REFUSED and self.journal.lease:
                _ask_to_connect(self.journal, tool.server, refused=True)
            elif not outlasted(self.journal, call):
                break
        return call

    def _ask_before_skipping(self, write: Call) -> None:
        """Once in a run: a message in other words may mean a write again that the run before it has made."""
        made = self.ledger.made_by_other_attempts
        if not any(call.key == write.key for call in made):
            return
        question = {
            "text": "An earlier try made these changes before it broke off, and your message leads to one of them.",
            "calls": [call.shown for call in made],
            "choices": REPEAT_CHOICES,
        }
        answer, self._may_be_new_task = self.journal.ask("repeat", lambda: question).output, False
        if not answer["approve"]:
            raise Declined(f"You stopped the run, so {write.tool} was not called again.")
        if answer["text"] == "new":
            self.ledger.disregard_other_attempts()
            for equal in filter(None, (self._earlier.get(call.key) for call in made)):
                equal.popleft()

    def _made_by_failed_code(self) -> list[Call]:
        """Nothing where the next write is recorded as made unasked, since a resume has to take the same way."""
        sent = self.journal.upcoming(Step.Kind.CALL)
        if not self.after_failure or (sent and sent.writes and self.ledger.sent_at(sent).approval != ASKED):
            return []
        return [call for call in self.unrepeated if call.writes]

    def _once(self, wanted: Call, line: int | None, perform: Callable[[], Call]) -> Call:
        if step := self.journal.recorded(Step.Kind.CALL, wanted.tool, wanted.arguments):
            return call_of(step)
        started = time.perf_counter()
        call = perform()
        fields = _outcome(call, started)
        self.journal.add(Step.Kind.CALL, call.tool, input=call.arguments, writes=call.writes, line=line, **fields)
        return call

    def _write(self, tool: Tool, wanted: Call, line: int | None, approval: str) -> Call:
        key = uuid.uuid4()
        while True:
            step = self.journal.recorded(Step.Kind.CALL, tool.name, wanted.arguments)
            if step and not step.writes:  # it was marked a write while the run waited
                return call_of(step)
            step = step or self._send(tool, wanted, line, key, approval)
            write = self.ledger.sent_at(step)
            # Once a person was asked, their answer counts, even if a stalled worker reported the outcome later.
            if write.state != Write.State.OPEN and not self.journal.asks_before_next_call(UNKNOWN_OUTCOME):
                return call_of(step)
            retry, key = self._ask_outcome(wanted, write.error) == "retry", write.key
            if write.state == Write.State.OPEN and retry:
                self.ledger.settle(step, state=Write.State.FAILED, error=NO_EFFECT)
            elif write.state == Write.State.OPEN:
                self.ledger.settle(step, state=Write.State.ASSUMED, error="")
            if not retry or write.state == Write.State.DONE:
                return call_of(step)

    def _send(self, tool: Tool, wanted: Call, line: int | None, key: uuid.UUID, approval: str) -> Step:
        assert self.journal.lease is not None
        with self.journal.lease.sending():
            step = self.ledger.intend(tool, wanted.arguments, line, key, approval=approval, origin=self.origin)
            started, context = time.perf_counter(), CallContext(self.journal.run.owner_id, idempotency_key=str(key))
            try:
                self.ledger.settle(step, **_outcome(invoke(tool, wanted.arguments, context), started))
            except OutcomeUnknown as error:
                self.ledger.settle(step, error=storable(str(error)), seconds=time.perf_counter() - started)
        return step

    def _ask_outcome(self, write: Call, cause: str) -> str:
        question = {
            "text": f"This change was sent, but nothing shows whether it took effect ({cause or 'the worker stopped'})."
            " Look in the service, then choose.",
            "calls": [write.shown],
            "choices": OUTCOME_CHOICES,
        }
        answer = self.journal.ask(UNKNOWN_OUTCOME, lambda: question).output
        if not answer["approve"]:
            raise Declined(f"You stopped the run. It is unknown whether {write.tool} took effect.")
        return answer["text"]


def _ask_to_connect(journal: Journal, server: str, refused: bool = False) -> None:
    """Returns for each such question that has been answered."""
    need = f"{server} no longer accepts your account" if refused else f"{server} needs your own account"
    question = {"text": f"{need}. Connect it, and the run goes on.", "server": server, "url": connect_url(server)}
    if not journal.ask(CONNECT, lambda: question).output["approve"]:
        raise Declined(f"You did not connect {server}, so the run stopped there.")


def await_connection(journal: Journal, server: str | None) -> None:
    """An answer alone connects nothing. A run that resumes with the connection does not come here."""
    while server and journal.lease:
        _ask_to_connect(journal, server)


def invoke(tool: Tool, arguments: dict[str, Json], context: CallContext) -> Call:
    """Really call a tool. Only an unknown outcome raises."""
    spare_connection()
    try:
        return Call(tool.name, arguments, to_json(tool.invoke(arguments, context)), tool.writes)
    except ToolError as error:
        if tool.writes and isinstance(error, OutcomeUnknown):
            raise
        outage = isinstance(error, ToolUnavailable | OutcomeUnknown)
        message = storable(str(error)) or type(error).__name__
        return Call(tool.name, arguments, None, tool.writes, message, error.status, outage, error.retry_after)


def _outcome(call: Call, started: float) -> dict[str, Json]:
    fields = {"seconds": time.perf_counter() - started, "error": call.error}
    if call.error:
        output = {"status": call.status, "outage": call.outage, "retry_after": call.retry_after}
        return {**fields, "state": Step.State.FAILED, "output": output}
    state = Step.State.REPEATED if call.repeated else Step.State.DRY if call.stand_in else Step.State.DONE
    return {**fields, "state": state, "output": call.reply, "preview": preview(call.reply)}
