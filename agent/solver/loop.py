"""The code loop: the model writes a block, the sandbox runs it, and what went wrong goes back to the model."""

from collections import Counter
from collections.abc import Sequence

from agent import words
from agent.assist import filter_checks, result_checks, task_words
from agent.assist.code_fixes import mended, with_right_prefixes, with_writes_as_result, without_imports_of
from agent.config import config
from agent.errors import RunError
from agent.llm.client import Message, Prompt, Reply
from agent.llm.endpoint import uses_local_model
from agent.llm.prompts import code_in
from agent.runs.assignment import Solution
from agent.runs.execution import Execution
from agent.runs.trace import Block, Call, Trace, writes_made
from agent.sandbox.interpreter import Outcome, Program, sets_result
from agent.solver import feedback
from agent.solver.prompt import Briefing, listed, without_examples
from agent.values import Json, shorten

REPHRASE = "Rephrase the task, or use a stronger model (MODEL_NAME)."
KEPT_EXCHANGES = 4


class GaveUp(RunError):
    """The model did not get there. Nothing is wrong with the endpoint or the journal."""


class CodeLoop:
    def __init__(self, execution: Execution, briefing: Briefing, stage: str, notes: Sequence[str] = ()) -> None:
        self.execution, self.briefing, self.stage, self.notes = execution, briefing, stage, list(notes)
        self.task = briefing.brief.task
        self.blocks: list[Block] = []
        self._exchanges: list[Message] = []
        self._state: bytes | None = None
        self._setbacks: Counter[str] = Counter()
        self._problem = ""  # the latest, in words for the user

    @property
    def calls(self) -> list[Call]:
        return [call for block in self.blocks for call in block.calls]

    def run(self) -> Solution:
        for _ in range(turns := config().limits.turns):
            if solution := self._take(self.execution.ask_model(self.stage, self._prompt())):
                return solution
        raise GaveUp(f"The task was not finished in {turns} model replies (limits.turns). {self._problem} {REPHRASE}")

    def send_back(self, problem: str) -> None:
        """Have the next `run` improve on the last block."""
        self._answer(self.blocks[-1], f"{problem}\nWrite the corrected block.")

    def _prompt(self) -> Prompt:
        opening = self.briefing.messages(self.stage, [*self.notes, *self.briefing.hints])
        return Prompt(
            opening + self._exchanges[-2 * KEPT_EXCHANGES :],
            temperature=0.7 if self._setbacks["repeat"] else 0,
            abridged=without_examples(opening) + self._exchanges[-2:],
        )

    def _take(self, reply: Reply) -> Solution | None:
        code = code_in(reply.text)
        if reply.cut_off and not (code and reply.text.count("```") > 1):  # half a program may do half the writes
            self._setback("cut off", 2, "The model's replies were cut off. Raise model.max_tokens, or split the task.")
            self._say(shorten(reply.text, 200), "That was cut off. Write a much shorter block, with no data in it.")
            return None
        if not code:
            return self._take_words(reply.text.strip())
        library = "\n\n".join(function.code for function in self.briefing.brief.functions)
        earlier = "\n".join(block.code for block in self.blocks if not block.error)
        code = mended(code, earlier)
        if uses_local_model():
            code = self._helped(code, f"{library}\n{earlier}")
        if self._is_futile(code):
            self._start_afresh()
            return None
        if invented := self._invented(code):
            self.notes.append(invented)
            return None
        program = Program(code, self.execution.run.moment, library, self.briefing.variables, self._state, True)
        block, outcome = self.execution.run_block("agent", program)
        self.blocks.append(block)
        self._state = outcome.state or self._state
        if better := self._better_call(block):
            self.notes.append(f"Start with `found = {better}`. Then do the rest of the task.")
            self._exchanges = []
        elif block.error:
            self._take_error(block, outcome)
        elif not outcome.finished:
            self._problem = "The code never set `result`."
            self._answer(block, feedback.about_unfinished(block))
        elif doubt := self._doubt(outcome.result):
            self.send_back(doubt)
        else:
            return self._solution(outcome.result)
        return None

    def _take_words(self, text: str) -> Solution | None:
        def is_plain() -> bool:
            about_earlier = self.briefing.history and task_words.REFERS_BACK.search(self.task)
            toolbox = self.execution.toolbox
            unreachable = words.stems(" ".join(toolbox.outages)) & words.stems(self.task)
            return task_words.is_plain_question(self.task, toolbox.tools.values()) and not (
                about_earlier or unreachable
            )

        possible = text and not self.blocks and not self.briefing.brief.precedent
        if possible and self.execution.journal.decide("plain question", is_plain):
            return self._solution(None, text)
        said = f'It said: "{shorten(text, 300)}"' if text else "Its reply was empty."
        self._setback("words", 2, f"The model wrote no code for this task. {said} {self._remedy()}")
        self._say(
            shorten(text, 300) or "…", "Reply with one ```python block that calls the functions and sets `result`."
        )
        return None

    def _take_error(self, block: Block, outcome: Outcome) -> None:
        self._problem = f"The last error was {shorten(block.error, 400).rstrip('.')}."
        failed = block.calls[-1] if block.calls and block.calls[-1].error else None
        if failed and failed.outage:
            cause = f"{failed.tool} keeps failing: {shorten(failed.error, 400).rstrip('.')}."
            self._setback(f"outage of {failed.tool}", 2, f"{cause} Check that service, then send the task again.")
        elif block.error.startswith(("TimeoutError", "MemoryError")):
            self._setback("limit", 2, f"{block.error}, twice. Narrow the task, or raise that limit.")
        else:
            self._setback(block.error, 3, f"The code failed three times alike. {self._problem} {self._remedy()}")
        advice = feedback.about_error(block, outcome, self.calls, self.briefing.tools)
        self._answer(block, f"{advice}\nWrite the corrected block.")

    def _doubt(self, result: Json) -> str:
        def needs_data() -> bool:
            toolbox = self.execution.toolbox
            return bool(toolbox.outages) or task_words.needs_data(self.task, toolbox.tools.values())

        brief = self.briefing.brief
        unread = result_checks.reads_nothing(self.blocks) and not brief.writes_done
        if result_checks.is_written_blind(self.blocks) or (
            unread and self.execution.journal.decide("needs data", needs_data)
        ):
            self._setback("made up", 2, f"The model made up a result instead of reading the data. {self._remedy()}")
            return "That result is made up. Compute it from what the functions return."
        if self._setbacks["doubt"] or writes_made(self.calls):
            return ""
        doubt = result_checks.doubt_about(self.task, self.blocks)
        if not doubt and uses_local_model() and result_checks.is_uncounted(self.task, result):
            doubt = "The task asks for a number, and that is a list. Write `result = len(...)`."
        self._setbacks["doubt"] += bool(doubt)
        return doubt

    def _invented(self, code: str) -> str:
        """Asked once, and before the code runs, since it might write to a record picked at random."""
        if self._setbacks["invented"]:
            return ""
        messages = self.briefing.messages(self.stage, self.notes)
        known = [message["content"] for message in (*without_examples(messages)[1:], *self._exchanges[1::2])]
        invented = result_checks.invented_argument(code, "\n".join(known), self.execution.toolbox.tools)
        self._setbacks["invented"] += bool(invented)
        return invented

    def _helped(self, code: str, defined: str) -> str:
        """A stronger model may have its reasons for a filter, or for leaving `result` to a later block."""
        brief, tools = self.briefing.brief, self.execution.toolbox.tools
        code = with_right_prefixes(without_imports_of(code, tools), tools.values(), defined)
        code = with_writes_as_result(code, {name for name, tool in tools.items() if tool.writes})
        if self.briefing.history:  # a follow-up may carry a filter over
            return code
        tips = [tip for tips in brief.guidelines.values() for tip in tips]
        told = " ".join([*tips, *self.notes, *(block.output + block.error for block in self.blocks)])
        return filter_checks.without_uncalled_filters(code, self.task, tools, told)

    def _better_call(self, block: Block) -> str:
        """Looked for once, since it costs a read of the whole list."""
        suspect = next((c for c in block.calls if filter_checks.is_suspect(c, self.task, uses_local_model())), None)
        if suspect is None or self._setbacks["filter"] or writes_made(self.calls):
            return ""
        self._setbacks["filter"] += 1
        tool = self.execution.toolbox.tools[suspect.tool]
        return self.execution.journal.decide("filters", lambda: filter_checks.better_call(tool, suspect, self.task))

    def _is_futile(self, code: str) -> bool:
        """Whether the block has just been run, and would only do the same again."""
        last = self.blocks[-1] if self.blocks else None
        if last is None or last.code != code:
            return False
        return not any(call.error for call in last.calls) if last.error else not sets_result(code)

    def _start_afresh(self) -> None:
        """A small model copies its own mistake for as long as it sees it, so it gets only the lesson."""
        if self.blocks[-1].error.startswith(("TimeoutError", "MemoryError")):
            raise GaveUp(
                f"{self.blocks[-1].error}. The model found no other way. Narrow the task, or raise that limit."
            )
        self._setback("repeat", 2, f"The model kept writing the same code. {self._problem} {self._remedy()}")
        self.notes.append(f"A first attempt went wrong, so take another way:\n{self._exchanges[-1]['content']}")
        self._exchanges = []

    def _answer(self, block: Block, text: str) -> None:
        if done := listed(writes_made(self.calls)):
            text = "\n".join(["These changes are already made:", *done, text])
        self._say(f"```python\n{block.code}\n```", text)

    def _say(self, said: str, answer: str) -> None:
        self._exchanges += [{"role": "assistant", "content": said}, {"role": "user", "content": answer}]

    def _setback(self, kind: str, most: int, message: str) -> None:
        self._setbacks[kind] += 1
        if self._setbacks[kind] >= most:
            raise GaveUp(message)

    def _remedy(self) -> str:
        down = [f"The service {name} is down: {why.rstrip('.')}." for name, why in self.briefing.outages.items()]
        return " ".join([*down, "Mend that, then send the task again."]) if down else REPHRASE

    def _solution(self, result: Json, answer: str = "") -> Solution:
        return Solution(Trace(self.task, tuple(self.blocks), result, self.execution.run.moment), answer)
