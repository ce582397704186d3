import json

import pytest

from agent.errors import Refused
from memory import namespaces
from memory.import_export import exported, import_file
from memory.models import Guideline, Trajectory
from tests.memory.backends.suite import ADVICE, TRIGGER, told
from tests.memory.recorded import asked, call

STEPS = asked(
    "list orders \x00\u2028é", call("shop_list", "Error: no", status="a"), call("shop_list", "x" * 50_000, status="A")
)
RUNS = [{"task_id": 7, "success": True, "messages": STEPS}, {"reward": 0.0, "messages": STEPS[:1]}]
LINES = "".join(json.dumps(run, ensure_ascii=False) + "\n" for run in RUNS)


@pytest.mark.parametrize(
    "data",
    [LINES.encode(), LINES.replace("\n", "\r\n\r\n").encode("utf-8-sig"), json.dumps(RUNS, indent=1).encode("utf-16")],
    ids=["plain", "from Windows", "one list"],
)
def test_trajectories_come_back_as_they_went_in_and_only_once(owner, model, catch_up, data):
    for expected in ("New trajectories: 2. Known already: 0.", "New trajectories: 0. Known already: 2."):
        assert import_file(data, namespaces.personal(owner)).endswith(expected)
        catch_up()
    assert [json.loads(line) for line in "".join(exported(Trajectory.objects.all())).splitlines()] == RUNS
    assert sorted(Trajectory.objects.values_list("outcome", flat=True)) == ["failed", "succeeded"]
    assert Guideline.objects.get().support == 1


def test_exported_guidelines_work_for_someone_else(owner, outsider, teach):
    teach(ADVICE, TRIGGER, stage="code_agent", tools=("shop_list_orders",))
    data = "".join(exported(Guideline.objects.all())).encode()
    for _ in range(2):
        import_file(data, namespaces.personal(outsider))
    assert told(outsider) == [ADVICE] and "".join(exported(Guideline.objects.all())).encode() == 2 * data


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("{oops", "Line 2 is not JSON"),
        ('{"text": "x"}', "Line 2: A record needs `content`"),
        ('{"content": " "}', "`content`: This field cannot be blank"),
        ('{"content": 5}', "`content` should be a text"),
        ('{"content": "x", "stage": "later"}', "`stage`"),
        ('{"content": "x", "tools": "all"}', "`tools`"),
        ('{"content": "x", "support": []}', "`support`"),
        (json.dumps({"content": "x" * 1001}), "more than 1,000 characters"),
        ('{"messages": [{"content": "x"}]}', "Message 1 should be an object with a `role`"),
        ('{"messages": [{"role": "user", "content": NaN}]}', "NaN"),
    ],
)
def test_a_bad_line_is_named_and_nothing_is_imported(owner, line, cause):
    with pytest.raises(Refused) as refusal:
        import_file(f'{{"content": "Fine."}}\n{line}'.encode(), namespaces.personal(owner))
    assert cause in str(refusal.value) and not Guideline.objects.exists()
