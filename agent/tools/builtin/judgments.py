"""The tools with which code asks the model about data. A run supplies a judge that journals the answers."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from agent.config import config
from agent.llm.endpoint import ModelError
from agent.llm.judging import NoAnswer, OverBudget, Sitting
from agent.tools.tool import ASK_MODEL, ASK_MODEL_EACH, CallContext, Parameter, Tool, ToolError, ToolUnavailable
from agent.values import Json

TEXT: Json = {"type": "string"}
TEXTS: Json = {"type": "array", "items": TEXT}

Judge = Callable[[str, Sequence[Json], Sequence[str]], list[str]]  # question, records, choices → an answer for each


@contextmanager
def as_tool_errors() -> Iterator[None]:
    try:
        yield
    except (NoAnswer, OverBudget) as error:
        raise ToolError(str(error)) from None
    except ModelError as error:
        raise ToolUnavailable(str(error)) from None


def _outside_a_run(question: str, records: Sequence[Json], choices: Sequence[str]) -> list[str]:
    with as_tool_errors():
        return Sitting(question, choices, config().limits.run_tokens).judge(records)


def model_tools(judge: Judge = _outside_a_run) -> dict[str, Tool]:
    def ask_each(arguments: dict[str, Json], _: CallContext) -> list[str]:
        question, records, choices = (arguments.get(name) for name in ("question", "records", "choices"))
        if not (isinstance(question, str) and question.strip()):
            raise ToolError("`question` has to be a text")
        if not isinstance(records, list):
            raise ToolError("`records` has to be a list")
        if choices is not None and not _are_texts(choices):
            raise ToolError("`choices` has to be a list of one or more texts")
        return judge(question, records, choices or [])

    def ask(arguments: dict[str, Json], context: CallContext) -> str:
        return ask_each(arguments | {"records": [arguments.get("data")]}, context)[0]

    question, choices = Parameter("question", TEXT, required=True), Parameter("choices", TEXTS)
    one = (question, Parameter("data"), choices)
    many = (question, Parameter("records", {"type": "array"}, required=True), choices)
    return {
        ASK_MODEL: Tool(ASK_MODEL, "Has a model classify, extract, summarize or draft.", one, TEXT, False, ask),
        ASK_MODEL_EACH: Tool(ASK_MODEL_EACH, "The same for each record, side by side.", many, TEXTS, False, ask_each),
    }


def _are_texts(choices: Json) -> bool:
    return (
        bool(choices) and isinstance(choices, list) and all(isinstance(each, str) and each.strip() for each in choices)
    )
