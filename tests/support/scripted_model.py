"""An OpenAI-compatible endpoint that follows a script."""

import json

from tests.support.loopback import HANG_UP, Loopback, Response

PARAPHRASING = "other ways in which people would ask"
READING_A_REMARK = "Say which kind the second message is."


def block(code):
    return f"```python\n{code}\n```"


class ScriptedModel(Loopback):
    """Answers for the cue that stands last in the prompt. A cue's last reply repeats."""

    def __init__(self):
        super().__init__(self._respond)
        self.script, self.prompts, self.paraphrases = {}, [], ""
        self.readings, self.remarks = {}, []  # the reply for a remark that holds a cue, and the prompts that asked
        self.environment = {"OPENAI_BASE_URL": f"{self.url}/v1", "OPENAI_API_KEY": "none", "MODEL_NAME": "scripted"}

    def says(self, cue, *replies):
        """A reply is a text, a Response, HANG_UP, or a function of the request that returns one of those."""
        self.script[cue] = list(replies)

    def codes(self, cue, *programs):
        self.says(cue, *map(block, programs))

    def _respond(self, request):
        if request.method == "GET":
            return {"object": "list", "data": [{"id": "scripted", "object": "model"}]}
        prompt = "\n".join(str(message["content"]) for message in request.json["messages"])
        if PARAPHRASING in prompt:  # it comes in the background, at no fixed place among a test's prompts
            return completion(self.paraphrases, stream=request.json.get("stream"))
        if READING_A_REMARK in prompt:  # likewise
            self.remarks.append(prompt)
            said = prompt.rpartition("Message: ")[2]
            reply = next((reply for cue, reply in self.readings.items() if cue in said), {})
            return (
                reply
                if isinstance(reply, Response)
                else completion(json.dumps(reply), stream=request.json.get("stream"))
            )
        self.prompts.append(prompt)
        cues = [cue for cue in self.script if cue in prompt]
        cue = max(cues, key=lambda cue: (prompt.rfind(cue) + len(cue), len(cue)), default=None)
        replies = self.script.get(cue, ["I am not sure."])
        reply = replies.pop(0) if len(replies) > 1 else replies[0]
        reply = reply(request) if callable(reply) else reply
        if reply is HANG_UP or isinstance(reply, Response):
            return reply
        return completion(reply, stream=request.json.get("stream"))


def failure(status, message, **headers):
    return Response({"error": {"message": message}}, status, headers)


def events(*chunks):
    return Response(
        "".join(f"data: {json.dumps(c)}\n\n" for c in chunks).encode(), headers={"Content-Type": "text/event-stream"}
    )


def delta(finish=None, **fields):
    return {"choices": [{"index": 0, "delta": fields, "finish_reason": finish}]}


def completion(text, finish_reason="stop", stream=True):
    usage = {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120}
    reply = {"id": "1", "created": 0, "model": "scripted", "usage": usage}
    choice, message = {"index": 0, "finish_reason": finish_reason}, {"role": "assistant", "content": text}
    if not stream:
        return Response({**reply, "object": "chat.completion", "choices": [{**choice, "message": message}]})
    chunk = {**reply, "object": "chat.completion.chunk", "choices": [{**choice, "delta": message}]}
    events = f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n"
    return Response(events.encode(), headers={"Content-Type": "text/event-stream"})
