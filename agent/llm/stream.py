"""Put a reply together from its chunks, which the library hands on unchecked."""

import json
import re
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from agent.llm.endpoint import ModelError
from agent.llm.failures import FILTERED, FailedInside, NotACompletion
from agent.llm.tool_calls import ToolCall, with_code
from agent.values import shorten, storable

Progress = Callable[[str], None]
PROGRESS_SECONDS = 0.1
MOST_TOKENS = 10_000_000  # in one call; a larger count is nonsense, and would overflow a run's total
REASONING = re.compile(
    r"\A\s*<(think|thinking|thought|reasoning)>.*?(?:</\1>|\Z)|\A.*?^</think>", re.DOTALL | re.MULTILINE
)
REASONING_FIELDS = ("reasoning", "reasoning_content", "reasoning_details")
# Gateways pass on the word of the model's own server.
NORMAL_ENDINGS = {"stop", "stop_sequence", "end_turn", "eos", "eos_token", "complete", "completed"}
NORMAL_ENDINGS |= {"tool_calls", "tool_call", "tool_use", "function_call"}


@dataclass
class Received:
    content: str = ""
    calls: list[ToolCall] = field(default_factory=list)
    ending: str = ""
    refusal: str = ""
    tokens: int = 0
    prompt_tokens: int = 0
    reasoned: bool = False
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

    def add(self, chunk: Any) -> bool:
        """Whether the chunk showed the model at work."""
        worked = bool(getattr(chunk, "prompt_progress", None))
        for holder in (chunk, *(chunk.choices or ())):
            if error := getattr(holder, "error", None):
                raise FailedInside(error)
        if usage := chunk.usage:
            self.tokens, self.prompt_tokens = _count(usage.total_tokens), _count(usage.prompt_tokens)
            unseen = self.prompt_tokens and self.tokens > self.prompt_tokens + _count(usage.completion_tokens)
            self.reasoned |= bool(unseen or getattr(usage.completion_tokens_details, "reasoning_tokens", 0))
        for choice in chunk.choices or ():  # Azure opens with a chunk that has none
            self.answered = True
            if choice.finish_reason and (not self.ending or not self.cut_off):  # a later "stop" undoes no "length"
                self.ending = choice.finish_reason.lower()
            if part := getattr(choice, "delta", None) or getattr(choice, "message", None):
                worked |= self._add_part(part)
        return worked

    def _add_part(self, part: Any) -> bool:
        content, reasons = part.content or "", any(getattr(part, name, None) for name in REASONING_FIELDS)
        if isinstance(content, list):  # pieces of text and of reasoning
            texts = [piece["text"] for piece in content if piece.get("type") == "text"]
            content, reasons = "".join(texts), reasons or len(texts) < len(content)
        self.content, self.refusal = self.content + content, self.refusal + (part.refusal or "")
        self.reasoned |= reasons
        for piece in part.tool_calls or ():
            self._add_to_call(piece)
        return bool(content or reasons or part.refusal or part.tool_calls)

    def _add_to_call(self, piece: Any) -> None:
        index, function = getattr(piece, "index", None), getattr(piece, "function", None)
        name, arguments = getattr(function, "name", None) or "", getattr(function, "arguments", None) or ""
        call = next((call for call in reversed(self.calls) if call.index == index), None)
        if not call or (name and call.name and piece.id and piece.id != call.id):  # some give all calls one index
            self.calls.append(call := ToolCall(index, piece.id))
        call.name = call.name or str(name)
        call.arguments += arguments if isinstance(arguments, str) else json.dumps(arguments)


def receive(response: Any, timeout: float, on_progress: Progress) -> Received:
    """Read an open response, streamed or not."""
    import httpx2
    import openai

    received, source, heard, reported = Received(), response.http_response.stream, time.monotonic(), 0.0

    class Watched(httpx2.SyncByteStream):
        """Keep-alives never come out as chunks, yet each would start the library's own timeout anew."""

        def __iter__(self) -> Iterator[bytes]:
            for data in source:
                yield data
                if (silent := time.monotonic() - heard) > timeout:
                    raise httpx2.ReadTimeout("it sent only keep-alives")
                if silent > PROGRESS_SECONDS:
                    on_progress(received.shown)

        def close(self) -> None:
            source.close()

    response.http_response.stream = Watched()
    parsed = response.parse()
    for chunk in parsed if isinstance(parsed, openai.Stream) else [parsed]:
        if received.add(chunk):
            heard = time.monotonic()
        if time.monotonic() - reported > PROGRESS_SECONDS:
            on_progress(received.shown)
            reported = time.monotonic()
    if not received.answered:
        raise NotACompletion("it holds no choices")
    if FILTERED.search(received.ending):
        raise ModelError("The provider's content filter blocked the reply. Rephrase the task.")
    if received.refusal or received.ending == "refusal":
        said = shorten(storable(received.refusal or received.text or "It gave no reason."), 300)
        raise ModelError(f"The model declined the task: {said} Rephrase it, or use another model.")
    spent_unseen = received.ending == "length" and not (received.content or received.calls)
    received.reasoned |= spent_unseen or bool(REASONING.match(received.content))
    return received


def _count(tokens: object) -> int:
    return tokens if type(tokens) is int and 0 < tokens < MOST_TOKENS else 0
