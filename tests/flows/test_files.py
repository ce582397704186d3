import json
import shutil

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from agent.errors import Refused
from agent.tools.connections.secrets import Secrets
from cuga_site.cli.flows import flows
from flows.files import mirror
from flows.files.format import flow_in, parse_document
from flows.models import SavedFlow
from flows.saving.curation import Edit, duplicate, store_edit, verify_edit
from flows.saving.verify import Unverified
from flows.saving.versions import define_flow, delete_flow

NAME = "get_longest_tickets"


def cuga_flows(*words, input=None):
    return CliRunner().invoke(flows, [str(word) for word in words], input=input, catch_exceptions=False)


def stored():
    return SavedFlow.objects.get(name=NAME)


def edit_file(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def edit_in_database(flow):
    store_edit(flow, verify_edit(flow, Edit(flow.version.code.replace("tickets =", "tickets: list ="))))


@pytest.fixture
def file(longest):
    return mirror.folder() / f"{NAME}.json"


def test_a_saved_flow_has_a_file_with_no_recorded_reply(file, longest, helpdesk):
    document = json.loads(file.read_text())
    assert (document["format_version"], document["tools"]) == (1, ["helpdesk_list_tickets"])
    assert "\n".join(document["code"]) + "\n" == longest.version.code
    assert document["examples"][1]["arguments"] == {"n": 2}
    assert str(helpdesk.longest(1)[0]) not in file.read_text() and "example.com" not in file.read_text()


def test_the_file_follows_edits_and_deletion_but_not_replays(file, longest, ask):
    before = file.read_bytes()
    ask("get the longest 3 tickets")
    mirror.write(longest.pk)
    assert file.read_bytes() == before
    edit_in_database(longest)
    assert json.loads(file.read_text())["version"] == 2
    delete_flow(longest)
    assert [path.name for path in mirror.folder().iterdir()] == [mirror.MARKER]


def test_a_hand_edit_is_never_overwritten_until_a_restore(file, longest):
    edit_file(file, description="mine")
    edit_in_database(longest)
    mirror.catch_up()
    assert json.loads(file.read_text())["description"] == "mine"
    assert "changed since that file was written" in cuga_flows("sync", "--dry-run").output
    assert "changed by hand" in cuga_flows("list").output
    cuga_flows("sync", "--restore", "--yes")
    assert json.loads(file.read_text())["version"] == 2


def test_sync_shows_a_change_and_makes_it_only_when_told(file, ask):
    edit_file(file, patterns=[*stored().version.patterns, "rank the {n} slowest tickets"])
    declined = cuga_flows("sync", input="n\n")
    assert "+rank the {n} slowest tickets" in declined.output and stored().version.number == 1
    assert cuga_flows("sync", input="y\n").exit_code == 0
    assert ask("rank the 3 slowest tickets").arguments == {"n": 3}
    assert "Nothing to change" in cuga_flows("sync").output


def test_an_edit_that_fails_verification_changes_nothing_and_stays(file):
    file.write_text(wrong := file.read_text().replace("reverse=True", "reverse=False"))
    result = cuga_flows("sync", "--yes")
    assert result.exit_code == 1 and "instead of" in result.output
    assert (stored().version.number, file.read_text()) == (1, wrong)
    assert cuga_flows("sync", "--yes", "--new-results").exit_code == 0
    assert "reverse=False" in stored().version.code


def test_a_deleted_file_deletes_its_flow_but_a_lost_folder_does_not(file, longest, owner):
    shutil.rmtree(mirror.folder())
    duplicate(longest, owner)
    assert "Nothing to change" in cuga_flows("sync", "--yes").output and file.exists()
    file.unlink()
    assert f"delete  {NAME}" in cuga_flows("sync", "--yes").output
    assert [flow.name for flow in SavedFlow.objects.all()] == [f"{NAME}_copy"]


def test_a_renamed_file_keeps_its_flow(file, longest):
    file.rename(moved := file.with_name("mine.json"))
    cuga_flows("sync", "--yes")
    edit_in_database(stored())
    assert stored().pk == longest.pk and not file.exists()
    assert json.loads(moved.read_text())["version"] == 2


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_saving_a_file_in_another_form_is_no_edit(file, encoding):
    text = json.dumps(json.loads(file.read_text()), indent="\t", sort_keys=True)
    file.write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert mirror.state_of(stored().file) == mirror.State.SAME


def test_flows_move_to_another_user_with_those_that_they_call(longest, owner, outsider, tmp_path, ask, helpdesk):
    code = f"def added(n: int):\n    return sum({NAME}(n))"
    examples = [
        type(each)(f"add up {n} ids", {"n": n}, each.today) for n, each in enumerate(longest.version.examples, 2)
    ]
    define_flow(owner, "added", code, examples)
    cuga_flows("export", "added", "--to", tmp_path / "out")
    assert cuga_flows("import", tmp_path / "out", "--user", "outsider", "--yes").exit_code == 0
    run = ask("add up 4 ids", outsider)
    assert (run.route, run.result) == ("replay", sum(helpdesk.longest(4)))
    assert len(list(mirror.folder().glob("*.json"))) == 4
    assert "Several users" in cuga_flows("show", NAME).output
    assert NAME in cuga_flows("show", "added", "--user", "outsider").output


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[:-20], "not JSON"),
        (lambda text: "[]", "no format_version"),
        (lambda text: text.replace('"format_version": 1', '"format_version": 2'), "Upgrade"),
        (lambda text: text.replace('"patterns"', '"paterns"'), "paterns"),
        (lambda text: text.replace('"plan"', '"code"'), "stands twice"),
        (lambda text: text.replace('"owner": "owner"', '"owner": "nobody"'), "--user"),
        (lambda text: text.replace("def get", "def (get"), "syntax error"),
        (lambda text: "[" * 100_000, "cannot be read"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(file, tmp_path, change, message):
    (tmp_path / "bad.json").write_text(change(file.read_text()))
    result = cuga_flows("import", tmp_path / "bad.json", "--yes")
    assert result.exit_code == 1 and "bad.json" in result.output and message in result.output


def test_a_folder_that_cannot_be_written_fails_no_save_and_is_caught_up(transactional_db, request):
    mirror.folder().write_text("in the way")
    request.getfixturevalue("longest")
    mirror.folder().unlink()
    mirror.catch_up()
    assert mirror.state_of(stored().file) == mirror.State.SAME


def test_the_graph_is_written_beside_the_file_when_asked_for(transactional_db, configure, request):
    configure(advanced_features={"save_reuse_generate_html": True})
    page = request.getfixturevalue("file").with_suffix(".html").read_text()
    assert "<svg" in page and "helpdesk_list_tickets" in page and "src=" not in page


def test_a_credential_cannot_be_saved_in_a_flow(longest):
    code = f"# {Secrets().add('s3cret-of-a-server')}\n{longest.version.code}"
    with pytest.raises(Unverified, match="credential"):
        verify_edit(longest, Edit(code))


ANY_JSON = st.recursive(
    st.none() | st.integers() | st.floats() | st.text(max_size=12),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["task", "arguments", "today"]), inner),
    max_leaves=6,
)


@given(
    st.dictionaries(st.sampled_from(["name", "code", "examples", "patterns", "format_version"]), ANY_JSON, max_size=2)
)
def test_any_content_is_read_or_refused(changes):
    document = {"format_version": 1, "name": "f", "code": ["def f(): pass"], "examples": [{"task": "t"}]} | changes
    try:
        assert flow_in(parse_document(json.dumps(document).encode())).examples
    except Refused as refusal:
        assert str(refusal)
