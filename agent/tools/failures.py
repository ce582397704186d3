"""Tell a failure inside a successful reply from a record that merely describes one."""

import json
import re
from typing import Literal

import jmespath
from jmespath.exceptions import JMESPathTypeError

from agent.tools.paging.names import bare
from agent.tools.tool import OutcomeUnknown, ToolError
from agent.values import Json

# refused: the service says that it did nothing. doubtful: it failed, perhaps after some of the work.
Verdict = Literal["", "refused", "doubtful"]

FLAG = re.compile("(is|was)?(ok|success(ful)?|succeeded)")
STATUS = re.compile("status|stat|result|outcome|type")
BAD = re.compile("err(or)?|fail(ed|ure)?|nok|ko")
GOOD = re.compile("(ok|success(ful)?|succeeded|none|noerrors?|false|)")
ERROR = re.compile("(is|has|user)?(err|errors?|fault|exception)(code|no|msg|messages?|description|text|details?)?")
CODE = re.compile("(status|ret|result|response|http)?(code|status)|ret")
OF_THE_CALL = "(request|req|trace|correlation|log|error)(id|uuid)"
ENVELOPE = re.compile(
    f"(ret|status)?(msg|messages?)|details?|reason|description|title|warnings?|hint|time(stamp)?|version|path|jsonrpc"
    f"|extensions|(response)?meta(data)?|[a-z]*url|{OF_THE_CALL}|"
    + "|".join(pattern.pattern for pattern in (FLAG, STATUS, ERROR, CODE))
)
MOST_OTHER_FIELDS = 2
SAID_IN_WORDS = re.compile(r"\W{0,3}((\w+ )?(\w*error|exception|failed)\b ?[:-]|error \w+ing |failed to )", re.I)


def check_reply(reply: Json, writes: bool, rule: str, about_errors: bool) -> None:
    """`rule` is the operator's, if there is one. `about_errors` says that the tool is there to give errors."""
    if rule:
        verdict: Verdict = "refused" if rule != "never" and _holds(rule, reply) else ""
    else:
        verdict = _verdict(reply, writes, about_errors and not writes)
    if verdict:
        said = reply if isinstance(reply, str) else json.dumps(reply, ensure_ascii=False)
        raise (OutcomeUnknown if writes and verdict == "doubtful" else ToolError)(
            f"the reply reports a failure: {said}"
        )


def reports_failure(reply: Json) -> bool:
    """For a reply that stands where data of another shape was expected."""
    return bool(SAID_IN_WORDS.match(reply) if isinstance(reply, str) else _verdict(reply, False, False))


def _holds(rule: str, reply: Json) -> bool:
    try:
        return bool(jmespath.search(rule, reply))
    except JMESPathTypeError:  # a rule for text, say, and a reply that is a list
        return False


def _verdict(reply: Json, writes: bool, about_errors: bool, depth: int = 0) -> Verdict:
    if isinstance(reply, str):
        return "doubtful" if writes and not depth and reports_failure(reply) else ""
    if isinstance(reply, list):  # the outcome of each part of a bulk write
        return "doubtful" if writes and depth < 3 and any(_verdict(part, True, False, 3) for part in reply) else ""
    if not isinstance(reply, dict):
        return ""
    fields = {bare(key): value for key, value in reply.items()}
    content = {key: value for key, value in reply.items() if _is_content(bare(key), value)}
    if "jsonrpc" in reply:
        content.pop("id", None)  # that of the request
    if _is_record(reply, fields, content, writes):
        return ""
    if verdict := _own_verdict(fields, content, writes, about_errors):
        return verdict
    # A service may wrap its verdict, as GraphQL does under the name of a mutation.
    inner = [value for name, value in fields.items() if name in ("meta", "status", "response", "header")]
    inner += list(content.values()) if writes and len(content) == 1 else []
    found = (_verdict(part, writes, about_errors, depth + 1) for part in inner if isinstance(part, dict) and depth < 2)
    return "doubtful" if any(found) else ""


def _is_content(name: str, value: Json) -> bool:
    if name == "result" and isinstance(value, dict | list):
        return bool(value)
    return value not in (None, "", [], {}) and not ENVELOPE.fullmatch(name)


def _is_record(reply: dict[str, Json], fields: dict[str, Json], content: dict[str, Json], writes: bool) -> bool:
    """A job that failed has an id. A refused write may repeat the id or the name that it was given."""
    if fields.get("ok") is False and len(content) <= 1 and writes:
        return False
    named = any(re.search("(_id|Id|ID|^name)$", key) for key in content)
    return bool(content.keys() & {"id", "_id", "uuid", "Id", "ID"}) or (named and not (writes and _says_no(fields)))


def _says_no(fields: dict[str, Json]) -> bool:
    denied = (FLAG.fullmatch(name) and str(value).lower() in ("false", "0") for name, value in fields.items())
    return any(denied) or str(fields.get("status")).lower() == "error"


def _own_verdict(fields: dict[str, Json], content: dict[str, Json], writes: bool, about_errors: bool) -> Verdict:
    words = [bare(value) for name, value in fields.items() if STATUS.fullmatch(name) and isinstance(value, str)]
    flags = [value for name, value in fields.items() if FLAG.fullmatch(name)]
    errors = [value for name, value in fields.items() if ERROR.fullmatch(name) and _is_error(name, value)]
    codes = [int(v) for name, v in fields.items() if CODE.fullmatch(name) and re.fullmatch(r"-?\d{1,9}", str(v))]
    said = [bare(value) for name, value in fields.items() if name in ("msg", "message") and isinstance(value, str)]
    counted = content and any(type(flag) is int for flag in flags)  # as in {"succeeded": 0, "skipped": 3}
    denied = (_says_no(fields) and not counted) or any(map(BAD.fullmatch, words))
    confirmed = any(flag is True for flag in flags) or any(word and GOOD.fullmatch(word) for word in words + said)
    of_a_job = content and ("failed" in words or "state" in fields) and not _says_no(fields)
    if not writes and (of_a_job or len(content) > MOST_OTHER_FIELDS):
        return ""
    if denied or (errors and not about_errors and (not confirmed or (writes and isinstance(errors[0], list)))):
        # GraphQL gives a path where a field had begun to run.
        begun = any(isinstance(error, list) and isinstance(error[0], dict) and "path" in error[0] for error in errors)
        partly = any(isinstance(value, dict | list) for value in content.values()) or (content and not _says_no(fields))
        return "doubtful" if begun or partly or any(500 <= code < 600 for code in codes) else "refused"
    if content or confirmed or not said:
        return ""
    if any(400 <= code < 500 for code in codes):
        return "refused"
    return "doubtful" if any(code < 0 or code >= 500 for code in codes) else ""


def _is_error(name: str, value: Json) -> bool:
    if isinstance(value, str):
        return not (GOOD.fullmatch(value.lower().replace(" ", "").replace("_", "")) or re.fullmatch(r"0+|2\d\d", value))
    if isinstance(value, dict):
        return any(_is_error("code" if bare(key) == "code" else "error", item) for key, item in value.items())
    is_count = name == "errors" and type(value) is int
    return bool(value) and not is_count and value != 200
