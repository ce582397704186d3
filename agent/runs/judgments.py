"""Journal what the model answers to `ask_model`, so that no preview, check, resume or retry asks it again."""

import time
from collections import ChainMap
from collections.abc import Sequence
from functools import cached_property

from agent.config import config
from agent.llm.judging import Sitting
from agent.models import Step
from agent.runs.journal import JUDGMENTS, Journal
from agent.tools.builtin.judgments import as_tool_errors
from agent.values import Json

AFTER = "after"  # in a run's request: the attempt before it


class Judgments:
    def __init__(self, journal: Journal) -> None:
        self.journal, self._own, self._steps_read = journal, dict[str, str](), 0

    def judge(self, question: str, records: Sequence[Json], choices: Sequence[str]) -> list[str]:
        journal, started = self.journal, time.perf_counter()
        sitting = Sitting(question, choices, config().limits.run_tokens - journal.tokens, journal.check_lease)
        own = self._answers_so_far()
        known, keys = ChainMap(own, self._of_last_attempt), set(map(sitting.key, records))
        sitting.answers = {key: known[key] for key in keys if key in known}
        if len(sitting.answers) < len(keys) and journal.lease:
            journal.leave_replay_queue()
        try:
            with as_tool_errors():
                return sitting.judge(records)
        finally:
            new = {key: answer for key, answer in sitting.answers.items() if key not in own}
            if new or sitting.spent:
                output = {"answers": new, "calls": len(sitting.spent), "tokens": sum(sitting.spent)}
                journal.add(Step.Kind.DECISION, JUDGMENTS, output=output, seconds=time.perf_counter() - started)

    def _answers_so_far(self) -> dict[str, str]:
        steps, self._steps_read = self.journal.steps[self._steps_read :], len(self.journal.steps)
        for step in steps:
            if (step.kind, step.name) == (Step.Kind.DECISION, JUDGMENTS):
                self._own |= step.output["answers"]
        return self._own

    @cached_property
    def _of_last_attempt(self) -> dict[str, str]:
        if not (last := self.journal.run.request.get(AFTER)):
            return {}
        steps = Step.objects.filter(run=last, kind=Step.Kind.DECISION, name=JUDGMENTS)
        return {key: answer for step in steps for key, answer in step.output["answers"].items()}
