"""The agent: build the prompt, ask the model, run its code, show it the outcome, and repeat."""

from collections.abc import Sequence
from functools import partial

from agent.config import config
from agent.errors import GaveUp
from agent.llm.client import Message, Prompt, Reply
from agent.models import Step
from agent.runs.assignment import PREVIOUS, Attempt, Brief, Feedback, Solution
from agent.runs.execution import Execution
from agent.runs.trace import AGENT, Trace
from agent.sandbox.interpreter import Outcome, Program
from agent.solver import typed_dates, unlisted_values
from agent.solver.feedback import feedback_on, refuse_dead_end
from agent.solver.prompt import Briefing
from agent.solver.sandbox_rewrites import rewritten


class CodeLoop:
    """What is made of each reply is journaled, so a run resumes as it first went, whichever release resumes it."""

    def __init__(self, execution: Execution, briefing: Briefing, stage: str, notes: Sequence[str] = ()) -> None:
        self.execution, self.briefing, self.stage = execution, briefing, stage
        self.brief: Brief = briefing.brief
        self.notes, self.attempt = [*notes, *self.brief.hints], Attempt()
        self._exchanges: list[Message] = []
        self._variables: bytes | None = None

    def run(self) -> Solution:
        decide = self.execution.journal.decide
        for _ in range(turns := config().limits.turns):
            reply = self.execution.ask_model(self.stage, self._prompt())
            code = decide("code", partial(self._code_in, reply))
            outcome = self._execute(code) if code else None
            feedback = Feedback(*decide("feedback", partial(self._feedback, reply, outcome)))
            if not feedback.text:
                result, words = (outcome.result, "") if outcome else (None, reply.text)
                trace = Trace(self.brief.task, tuple(self.attempt.blocks), result, self.execution.moment)
                return Solution(trace, words)
            self.tell(reply.text, code, feedback)
        raise GaveUp(f"The task was not finished in {turns} model replies. Split it, or raise limits.turns.")

    def tell(self, words: str, code: str, feedback: Feedback) -> None:
        """Have the next prompt hold what the model said, and the feedback on it."""
        self.attempt.told.append(feedback.text)
        said = {"role": "assistant", "content": words or ("" if code else "…"), "code": code}
        self._exchanges += [said, {"role": "user", "content": feedback.text}]
        if feedback.afresh:
            self.notes, self._exchanges = [*self.notes, feedback.text], []

    def _prompt(self) -> Prompt:
        messages = self.briefing.messages(self.stage, self.notes) + self._exchanges
        abridged = self.briefing.abridged().messages(self.stage, self.notes) + self._exchanges[-2:]
        return Prompt(messages, abridged=abridged, offers_code=True)

    def _code_in(self, reply: Reply) -> str:
        has_run = self.execution.journal.upcoming(Step.Kind.CODE, AGENT)
        if not has_run and self._objection_to(reply.code):
            return ""
        return reply.code and self.brief.reviewer.code(rewritten(reply.code))

    def _objection_to(self, code: str) -> str:
        unlisted = unlisted_values.objection_to(code, self.briefing.toolbox.tools, self.attempt)
        return unlisted or typed_dates.objection_to(code, self.briefing, self.attempt)

    def _execute(self, code: str) -> Outcome:
        library = "\n\n".join(function.code for function in self.brief.functions)
        given = {PREVIOUS: self.brief.previous} if self.brief.history or self.brief.previous else {}
        program = Program(code, self.execution.moment, library, given, self._variables, keep_state=True)
        block, outcome = self.execution.run_block(AGENT, program)
        self.attempt.blocks.append(block)
        self._variables = outcome.state or self._variables
        return outcome

    def _feedback(self, reply: Reply, outcome: Outcome | None) -> Feedback:
        if outcome is None and (objection := self._objection_to(reply.code)):
            return Feedback(objection)
        usual = Feedback(feedback_on(reply, outcome, self.attempt, self.brief))
        feedback = self.brief.reviewer.feedback(usual, outcome, self.attempt)
        refuse_dead_end(feedback.text, reply, outcome, self.attempt, self.briefing.toolbox.outages)
        return feedback
