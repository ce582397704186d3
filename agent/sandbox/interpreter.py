"""Run untrusted Python in Monty, which has no files, sockets or environment. Tools are its only way out."""

import ast
import atexit
import json
import threading
from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any
from zoneinfo import ZoneInfo

import pydantic_monty as monty

from agent.clock import Moment
from agent.config import config
from agent.sandbox import time_zones
from agent.sandbox.coverage import REACHED
from agent.sandbox.cpython_shims import ATTRIBUTES, UNPARSABLE, prelude, shadowed_builtins, shimmed, what_to_write
from agent.sandbox.prelude import HELPERS
from agent.values import Json, shorten, storable, to_json

# A thread holds at most two workers, its run's and a trial's. This is more than all threads can hold, so slow tools
# never starve a replay. Workers start on demand.
MAX_WORKERS = 2048
LAZY_TYPES = "'dict_keys', 'dict_values', 'dict_items', 'range', 'map', 'filter', 'deque', 'chain', 'islice'"
ASSIGNMENTS = (ast.Assign, ast.AnnAssign, ast.AugAssign)
READ_RESULT = f"_list(result) if _type(result).__name__ in ({LAZY_TYPES}) else result"


@dataclass(frozen=True)
class Request:
    """Code calls a function that it did not define."""

    name: str
    positional: tuple[Any, ...]
    keywords: dict[str, Any]
    line: int | None


@dataclass(frozen=True)
class Raise:
    """The answer to a request that raises an exception inside the code."""

    error: Exception


@dataclass(frozen=True)
class Outcome:
    output: str = ""
    finished: bool = False  # the code set `result`
    result: Json = None
    error: str = ""  # such as "KeyError: 'total'"
    line: int | None = None  # of the top-level statement that failed; None if the code left nothing behind
    inner_line: int | None = None  # where exactly it failed, which may be inside a function
    state: bytes | None = None  # the variables afterwards, if asked for and intact
    reached: tuple[int, ...] = ()  # the lines that `Program.traced` noted


@dataclass(frozen=True)
class Program:
    code: str
    moment: Moment
    library: str = ""  # definitions that the code may use
    variables: Mapping[str, Json] | None = None
    state: bytes | None = None  # from an earlier outcome; it holds the library and the variables already
    keep_state: bool = False
    traced: str = ""  # the code after `noting_lines`, to run in its place
    ending: str = (
        ""  # the code's last line, if that only sets `result` to a call with literals. The rest is prepared once
    )
    hosted: Mapping[str, Callable[..., Json]] = field(default_factory=dict)  # functions that are no tools


Answer = Callable[[Request], Json | Raise]


def execute(program: Program, answer: Answer, functions: Container[str]) -> Outcome:
    """Run a program to its end. An exception from `answer` passes through, and abandons the code."""
    printed = monty.CollectString(config().limits.output_characters)
    traced = program.traced not in ("", program.code)
    try:
        code = shimmed((program.traced or program.code).removesuffix(program.ending)) + program.ending
    except UNPARSABLE as error:
        message = f"SyntaxError: {getattr(error, 'msg', error) or 'the code is nested too deeply'}"
        return Outcome(error=storable(message + what_to_write(message)), inner_line=getattr(error, "lineno", None))
    with _session(program.moment) as session:
        try:
            _prepare(session, program)
            _drive(session.feed_start(code, print_callback=printed), code, _hosting(program, answer), functions)
            outcome = _read_result(session) if _has_set_result(session, program) else Outcome()
        except monty.MontyError as error:
            outcome = _failure(error, program.code)
        intact = not outcome.error or outcome.line is not None
        state = session.dump() if program.keep_state and intact else None
        reached = sorted(session.feed_run(REACHED)) if traced and intact else []
    return replace(outcome, output=storable(printed.output), state=state, reached=tuple(reached))


def type_errors(code: str, stubs: str) -> str:
    """What is wrong with definitions, given the signatures of what they call. Nothing is called."""
    with _pool().checkout(
        limits=_limits(), type_check=True, type_check_stubs=stubs, type_check_format="concise"
    ) as session:
        try:
            session.feed_start(code, print_callback=monty.CollectString())
        except monty.MontyTypingError as error:
            return error.display().replace("main.py:", "line ").strip()
        except monty.MontyError as error:
            return str(error)
    return ""


def sets_result(code: str) -> bool:
    def sets(node: ast.AST) -> bool:
        if isinstance(node, ast.FunctionDef | ast.Lambda | ast.ClassDef | ast.comprehension):
            return False
        if isinstance(node, ast.Name):
            return node.id == "result" and isinstance(node.ctx, ast.Store)
        return any(sets(child) for child in ast.iter_child_nodes(node))

    try:
        return sets(ast.parse(code))
    except UNPARSABLE:
        return "result =" in code


def warm_up() -> None:
    _pool()


def _prepare(session: monty.MontySession, program: Program) -> None:
    body = program.code.removesuffix(program.ending)
    if program.state:
        session.load_session(program.state)
        session.feed_run("try:\n    _left_over = [result]\nexcept NameError:\n    _left_over = []")
    else:
        with_regex = program.keep_state or "= _re" in shimmed(program.library) + shimmed(body)
        opening = f"{prelude('core')}{prelude('regex') if with_regex else ''}{REACHED} = set()"
        session.feed_run(f"{opening}\n_ATTRIBUTES = {ATTRIBUTES!r}")
        if program.keep_state or any(name in program.library + program.code for name in HELPERS):
            session.feed_run(
                f"{prelude('helpers')}{time_zones.DEFINITION}_FIRST_WEEKDAY = {config().clock.first_weekday}"
            )
        if program.library or program.variables:
            session.feed_run(shimmed(program.library) or "pass", inputs=dict(program.variables or {}))
    for name in shadowed_builtins(body):
        session.feed_run(f"try:\n    {name} = {name}\nexcept NameError:\n    pass")


def _hosting(program: Program, answer: Answer) -> Answer:
    hosted: dict[str, Callable[..., Json]] = {"_utc_offset": time_zones.utc_offset, **program.hosted}

    def answer_all(request: Request) -> Json | Raise:
        if request.name not in hosted:
            return answer(request)
        try:
            return hosted[request.name](*request.positional)
        except (TypeError, ValueError) as error:
            return Raise(error)

    return answer_all


def _drive(paused: Any, code: str, answer: Answer, functions: Container[str]) -> None:
    while not isinstance(paused, monty.MontyComplete):
        if isinstance(paused, monty.NameLookupSnapshot) and paused.variable_name in functions:
            paused = paused.resume(value=_named_function(paused.variable_name))
        elif isinstance(paused, monty.FunctionSnapshot) and not paused.is_os_function:
            name = str(paused.function_name)
            reply = answer(Request(name, paused.args, paused.kwargs, _line_of(paused.position, name, code)))
            paused = paused.resume({"exception": reply.error} if isinstance(reply, Raise) else {"return_value": reply})
        else:
            paused = paused.resume_auto()  # with nothing mounted or offered, this refuses


def _named_function(name: str) -> Callable[[], None]:
    """What `fetch = some_tool` binds. Calling it comes back as a request under the tool's name."""

    def function() -> None:
        raise NotImplementedError

    function.__name__ = name
    return function


def _line_of(position: monty.SourceRange, name: str, code: str) -> int | None:
    source = code.encode()
    return source.count(b"\n", 0, position.start) + 1 if source.startswith(name.encode(), position.start) else None


def _has_set_result(session: monty.MontySession, program: Program) -> bool:
    """What earlier code left in `result` does not count, if this code sets it only in a branch that it did not take."""
    if program.ending:
        return True
    if not (program.state and sets_result(program.code)):
        return sets_result(program.code)
    assignments = (each for each in ast.parse(program.code).body if isinstance(each, ASSIGNMENTS))
    surely = any(sets_result(ast.unparse(each)) for each in assignments)
    return surely or not session.feed_run("_left_over and _left_over[0] is result")


def _read_result(session: monty.MontySession) -> Outcome:
    try:
        result = to_json(session.feed_run(READ_RESULT))
        size = len(json.dumps(result))
    except monty.MontyRuntimeError as error:
        if isinstance(error.exception(), NameError):  # it is set in a branch that was not taken
            return Outcome()
        raise
    except ValueError as error:
        return Outcome(error=f"ValueError: the result cannot be stored: {error}")
    if size > (limit := config().limits.reply_mb) * 2**20:
        return Outcome(error=f"ValueError: the result is larger than {limit} MB (limits.reply_mb)")
    return Outcome(finished=True, result=result)


def _failure(error: monty.MontyError, code: str) -> Outcome:
    limits, message = config().limits, shorten(storable(str(error)), 2000)
    if isinstance(error, monty.MontyCrashedError) and not error.timed_out:
        return Outcome(error=f"MemoryError: the sandbox crashed, most likely for lack of memory ({message})")
    cause = TimeoutError() if isinstance(error, monty.MontyCrashedError) else error.exception()
    if isinstance(cause, TimeoutError):
        return Outcome(error=f"TimeoutError: the code ran for over {limits.code_seconds:g} s (limits.code_seconds)")
    if isinstance(cause, MemoryError):
        return Outcome(
            error=f"MemoryError: the code used over {limits.memory_mb} MB (limits.memory_mb) "
            f"or printed over {limits.output_characters:,} characters (limits.output_characters)"
        )
    if isinstance(error, monty.MontySyntaxError):
        frames = error.traceback()
        return Outcome(error=error.display("type-msg"), inner_line=frames[0].line if frames else None)
    frames = error.traceback() if isinstance(error, monty.MontyRuntimeError) else []
    if not frames or "syntax parser" in message:
        return Outcome(error=message)
    own = [frame.line for frame in frames if frame.filename == frames[0].filename]
    return Outcome(error=message + what_to_write(message), line=own[0], inner_line=min(own[-1], code.count("\n") + 1))


def _session(moment: Moment) -> monty.MontySession:
    policy: monty.OSPolicy = {
        "datetime": moment.instant.astimezone(ZoneInfo(moment.time_zone)),
        "timezone": moment.time_zone,
        "random_start": {"seed": moment.seed},
        "sleep": "zero",
    }
    return _pool().checkout(limits=_limits(), os_policy=policy)


def _limits() -> monty.ResourceLimits:
    limits = config().limits
    return {
        "max_feed_duration_secs": limits.code_seconds,
        "max_memory": limits.memory_mb * 2**20,
        "max_suspensions": 2 * limits.tool_calls + 1000,  # a backstop: callers count tool calls themselves
    }


_pool_lock = threading.Lock()


def _pool() -> monty.Monty:
    with _pool_lock:
        return _open_pool()


@cache
def _open_pool() -> monty.Monty:
    pool = monty.Monty(max_processes=MAX_WORKERS).__enter__()
    atexit.register(pool.__exit__, None, None, None)
    return pool
