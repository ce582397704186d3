"""Put a reply together from its chunks, which the library hands on unchecked."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from agent.llm.tool_calls import ToolCall, with_code
from agent.values import storable

MOST_TOKENS = 10_000_000  # in one call; a larger count is nonsense, and would overflow a run's total
REASONING = re.compile(
    r"\A\s*<(think|thinking|thought|reasoning)>.*?(?:</\1>|\Z)|\A.*?^</think>", re.DOTALL | re.MULTILINE
)
# Gateways pass on the word of the model's own server.
NORMAL_ENDINGS = {"stop", "stop_sequence", "end_turn", "eos", "eos_token", "complete", "completed"}
NORMAL_ENDINGS |= {"tool_calls", "tool_call", "tool_use", "function_call"}


@dataclass
class Received:
    content: str = ""
    calls: list[ToolCall] = field(default_factory=list)
    ending: str = ""
    tokens: int = 0
    answered: bool = False

    @property
    def text(self) -> str:
        return storable(REASONING.sub("", self.content, count=1)).strip()

    @property
    def shown(self) -> str:
        return with_code(self.text, storable(self.calls[-1].code_so_far) if self.calls else "")

    @property
    def cut_off(self) -> bool:
        return self.ending not in NORMAL_ENDINGS

    def add(self, chunk: Any) -> None:
        self.tokens = _count(chunk.usage and chunk.usage.total_tokens) or self.tokens
        for choice in chunk.choices or ():  # Azure opens with a chunk that has none
            self.answered = True
            if choice.finish_reason and (not self.ending or not self.cut_off):  # a later "stop" undoes no "length"
                self.ending = choice.finish_reason.lower()
            if part := getattr(choice, "delta", None) or getattr(choice, "message", None):
                self.content += part.content or part.refusal or ""
                for piece in part.tool_calls or ():
                    self._add_to_call(piece)

    def _add_to_call(self, piece: Any) -> None:
        index, function = getattr(piece, "index", None), getattr(piece, "function", None)
        name, arguments = getattr(function, "name", None) or "", getattr(function, "arguments", None) or ""
        call = next((call for call in reversed(self.calls) if call.index == index), None)
        if not call or (name and call.name and piece.id and piece.id != call.id):  # some give all calls one index
            self.calls.append(call := ToolCall(index, piece.id))
        call.name = call.name or str(name)
        call.arguments += arguments if isinstance(arguments, str) else json.dumps(arguments)


def _count(tokens: object) -> int:
    return tokens if type(tokens) is int and 0 < tokens < MOST_TOKENS else 0
