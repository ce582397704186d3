from codecs import BOM_UTF8

import pytest

from agent.tools.builtin.files import workspace_tools
from agent.tools.builtin.workspace import find_file
from agent.tools.tool import ToolError


@pytest.fixture
def shared(home):
    return home / "cuga_workspace"


@pytest.fixture
def call(owner):
    def invoke(name, user=owner, **arguments):
        return next(tool for tool in workspace_tools(user) if tool.name == f"workspace_{name}").invoke(arguments)

    return invoke


def test_shared_files_are_everyones_and_written_ones_private(call, shared, teammate):
    (shared / "a.txt").write_bytes("Zoë\r\n".encode("utf-16"))
    assert call("read_file", path="./cuga_workspace/a.txt") == "Zoë\n"
    call("write_file", path="a.txt", content="mine")
    call("write_file", path="notes/b.txt", content=["x"])
    assert (call("read_file", path="a.txt"), call("read_file", teammate, path="a.txt")) == ("mine", "Zoë\n")
    assert (call("list_files"), call("list_files", teammate)) == (["a.txt", "notes/b.txt"], ["a.txt"])


@pytest.mark.parametrize(
    "path",
    [
        *("../settings.toml", "{home}/settings.toml", "..\\settings.toml", "out.txt", "up/settings.toml", "flow.txt"),
        *("saved_flows/f.json", "Saved_Flows/f.json", "x/../saved_flows/f.json"),
    ],
)
def test_nothing_outside_the_workspace_or_among_the_flows_can_be_read(call, home, shared, path):
    (shared / "saved_flows").mkdir()
    for hidden in (home / "settings.toml", shared / "saved_flows/f.json"):
        hidden.write_text("hidden")
    for link, target in {"out.txt": "../settings.toml", "up": "..", "flow.txt": "saved_flows/f.json"}.items():
        (shared / link).symlink_to(target)
    with pytest.raises(ToolError):
        call("read_file", path=path.format(home=home))
    assert call("list_files") == []


@pytest.mark.parametrize(
    "data",
    [
        b"name,size,zip\nZo\xc3\xab,1234.5,02134\nBo,,10001\n",
        b"sep=;\r\nname;size;zip\r\nZo\xeb;1.234,5;02134\r\n;;\r\nBo;;10001\r\n",
        'Sizes in May\n\nname\tsize\tzip\nZoë\t"1,234.5"\t02134\nBo\t\t10001'.encode("utf-16"),
        b'{"name": "Zo\\u00eb", "size": 1234.5, "zip": "02134"}\n{"name": "Bo", "size": null, "zip": "10001"}\n',
    ],
)
def test_a_table_as_people_save_it_reads_like_a_clean_one(call, shared, data):
    (shared / "t.csv").write_bytes(data)
    rows = [{"name": "Zoë", "size": 1234.5, "zip": "02134"}, {"name": "Bo", "size": None, "zip": "10001"}]
    assert call("read_table", path="t.csv") == rows


def test_a_written_table_holds_no_formula(call):
    call("write_file", path="out.csv", content=[{"a": "=1+1", "b": -2}])
    assert call("read_file", path="out.csv") == "a,b\n'=1+1,-2\n"


def test_a_written_table_tells_excel_its_encoding_and_reads_back(call, owner):
    rows = [{"name": "Zoë", "phone": "+49 30 1234"}]
    call("write_file", path="out.csv", content=rows)
    assert find_file(owner, "out.csv").read_bytes().startswith(BOM_UTF8) and call("read_table", path="out.csv") == rows


def test_an_ambiguous_table_says_what_to_pass(call, shared):
    (shared / "t.csv").write_text("day\n03/04/2026\n")
    with pytest.raises(ToolError, match=r'Pass options=."date_order"'):
        call("read_table", path="t.csv")
    with pytest.raises(ToolError, match=r"wrong date_order.*day-first"):
        call("read_table", path="t.csv", options={"date_order": "dmy"})
    assert call("read_table", path="t.csv", options={"date_order": "day-first"}) == [{"day": "2026-04-03"}]
    assert call("read_table", path="t.csv", options={"as_text": ["day"]}) == [{"day": "03/04/2026"}]
