import json

import pytest

from agent.runs.assignment import STAGES, Brief
from agent.solver.stages.reviewing import is_faithful
from tests.agent.solver.solving import solved
from tests.support.loopback import Response
from tests.support.scripted_model import block, completion

TASK, COUNT = "count the tickets", "result = len(helpdesk_list_tickets())"
BEFORE = ["task_analyzer", "task_decomposition", "api_shortlist"]
REPLIES = {
    "wanted": {"wanted": "a number", "needs_functions": True},
    "parts": {"parts": ["list them", "count them"]},
    "functions": {"functions": ["helpdesk_list_tickets", "invented"]},
    "thoughts": {"thoughts": "All count."},
    "steps": {"steps": ["List the tickets", "Count them"]},
    "verdict": {"verdict": "right", "problem": ""},
    "answer": {"answer": "There are 120 tickets."},
}


@pytest.fixture
def staged(model, helpdesk, configure):
    """staged(mode, *programs, field=reply) answers each stage by the first field of its schema."""

    def script(mode, *programs, hitl=False, lite=False, **replies):
        configure(features={"cuga_mode": mode}, advanced_features={"lite_mode": lite, "api_planner_hitl": hitl})
        programs = list(programs or [COUNT])

        def respond(request):
            if not (form := request.json.get("response_format")):
                return block(programs.pop(0) if programs[1:] else programs[0])
            reply = (REPLIES | replies)[form["json_schema"]["schema"]["required"][0]]
            return reply if isinstance(reply, Response) else f"Sure: {json.dumps(reply)}"

        model.says(TASK, respond)

    return script


@pytest.mark.parametrize(
    ("mode", "stages", "answer"),
    [
        ("fast", ["code_planner", "code_agent"], "120"),
        ("balanced", ["code_planner", "code_agent", "reflection", "final_answer"], "There are 120 tickets."),
        (
            "accurate",
            ["reasoning", "code_planner", "code_agent", "reflection", "result_check", "final_answer"],
            "There are 120 tickets.",
        ),
    ],
)
def test_each_mode_runs_its_stages_on_one_prefix(staged, ask, model, mode, stages, answer):
    staged(mode)
    run = ask(TASK)
    assert [step.name for step in run.steps.filter(kind="model")] == BEFORE + stages
    assert (run.result, run.answer) == (120, answer)
    prefix = model.prompts[0].partition("No code yet")[0]
    assert all(prompt.startswith(prefix) and prompt.endswith(TASK) for prompt in model.prompts)
    assert not any("invented" in prompt for prompt in model.prompts)


def test_each_stage_takes_its_own_guidelines(staged, owner, model):
    staged("balanced")
    solved(owner, Brief(TASK, {stage: [f"<{stage}>"] for stage in STAGES}))
    seen = [[stage for stage in STAGES if f"<{stage}>" in prompt] for prompt in model.prompts]
    assert seen == [[stage] for stage in [*BEFORE, "code_planner", "code_agent", "code_agent", "final_answer"]]


def test_stages_that_answer_nonsense_are_done_without(ask, model, helpdesk, configure):
    configure(features={"cuga_mode": "accurate"}, advanced_features={"lite_mode": False})
    model.codes(TASK, COUNT)
    run = ask(TASK)
    assert run.answer == "120" and "unchecked" in run.steps.filter(kind="note").first().output


@pytest.mark.parametrize("field", ["steps", "verdict"])
def test_a_plan_or_verdict_that_is_cut_off_is_an_error(staged, ask, field):
    staged("balanced", **{field: completion(json.dumps(REPLIES[field]), "length")})
    run = ask(TASK)
    assert run.status == "failed" and "cut off" in run.error


@pytest.mark.parametrize(
    "reply", [{"answer": "There are 121 tickets."}, {"answer": '{"count": 120}'}, {"answer": 5}, Response({}, 400)]
)
def test_a_bad_composed_answer_falls_back_to_the_result(staged, ask, reply):
    staged("balanced", answer=reply)
    assert ask(TASK).answer == "120"


def test_reflection_has_the_code_corrected_and_the_trace_holds_both_blocks(staged, owner, model):
    staged(
        "balanced",
        "t = helpdesk_list_tickets()\nresult = t[0]",
        "result = len(t)",
        verdict={"verdict": "wrong", "problem": "No count."},
    )
    trace = solved(owner, Brief(TASK)).trace
    assert (trace.result, len(trace.blocks)) == (120, 2)
    assert "A review found: No count." in model.prompts[-2]


def test_reflection_never_redoes_a_write(staged, ask, helpdesk):
    comments = [f'result = helpdesk_add_comment(ticket_id=1001, text="{text}")' for text in "ab"]
    staged("balanced", *comments, verdict={"verdict": "wrong", "problem": "Hm."})
    run = ask(TASK, approve_writes=True)
    assert (run.status, len(helpdesk.writes)) == ("succeeded", 1)
    assert run.steps.get(kind="note").output.endswith("so it stands: Hm.")


@pytest.mark.parametrize("lite", [True, False])
def test_a_plan_is_amended_then_approved_before_any_code_runs(staged, ask, reply, model, lite):
    staged("fast", hitl=True, lite=lite)
    run = ask(TASK)
    assert (run.question["kind"], run.question["plan"]) == ("plan", "1. List the tickets\n2. Count them")
    run = reply(run, text="Leave none out")
    assert run.status == "waiting" and not run.steps.filter(kind="code")
    run = reply(run, approve=True)
    assert (run.result, run.model_calls) == (120, len(model.prompts))
    assert all("Leave none out" in prompt for prompt in model.prompts[-2:])


def test_a_rejected_plan_runs_nothing(staged, ask, reply):
    staged("fast", hitl=True, lite=True)
    run = reply(ask(TASK), approve=False)
    assert run.status == "cancelled" and not run.steps.filter(kind="code")


@pytest.mark.parametrize(
    ("answer", "result", "faithful"),
    [
        ("It is $1,234.57.", 1234.5678, True),
        ("The 2 are Ash and Oak.", ["Ash", "Oak"], True),
        ("Ash leads.", {"name": "Ash", "id": 4}, True),
        ("Ash leads with 5.", {"name": "Ash", "id": 4}, False),
        ("It is Ash.", ["Ash", "Oak"], False),
        ("It is Elm.", "Ash", False),
        ("There are many.", 12, False),
    ],
)
def test_an_answer_must_keep_to_its_result(answer, result, faithful):
    assert is_faithful(answer, "which trees?", result) is faithful
