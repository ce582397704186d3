import pytest

from agent.tools.connections.credentials import Credentials
from agent.tools.entries.reading import checked, read_entries
from agent.tools.tool import ToolUnavailable

URL = "http://127.0.0.1:1/mcp"


@pytest.fixture
def entry(home):
    def read(text):
        (path := home / "mcp_servers.yaml").write_text(text)
        [found] = read_entries(path).values()
        return found

    return read


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ('{"mcpServers": {"a": {"type": "streamable-http", "url": "URL"}}}', {"transport": "http", "url": URL}),
        ('{"mcpServers": {"a": {"serverUrl": "URL", "headers": {"X-V": 2}}}}', {"url": URL, "headers": {"X-V": "2"}}),
        ('{\n\t// ours\n\t"inputs": [],\n\t"servers": {"a": {"type": "sse", "url": "URL",}}}', {"transport": "sse"}),
        ('"mcp": {"servers": {"a": {"command": "npx -y pkg", "args": ["x"]}}}', {"args": ["-y", "pkg", "x"]}),
        ('{"mcp": {"a": {"type": "local", "command": ["uvx", "p"], "enabled": false}}}', {"disabled": True}),
        ('{"mcpServers": {"a": {"command": "/My Tools/a", "disabledTools": ["b"]}}}', {"args": [], "exclude": ["b"]}),
        ("mcpServers: {a: {command: a, autoApprove: [b], timeout: 60}}", {"ignored": ["autoApprove", "timeout"]}),
    ],
)
def test_an_entry_works_as_a_readme_gives_it_in_the_file_and_in_the_admin(entry, text, keys):
    text = text.replace("URL", URL)
    found = entry(text)
    assert found.is_mcp and {key: getattr(found, key) for key in keys} == keys
    assert checked("a", text) == found


def test_a_slip_in_one_of_our_keys_is_refused_since_it_could_leave_a_server_more_open(entry):
    assert "Did you mean include?" in entry("mcpServers: {a: {command: a, incldue: [b]}}")


def test_a_scalar_stays_as_it_was_typed_where_text_is_wanted(entry):
    found = entry("mcpServers: {a: {command: a, args: [3.10, 12:30], env: {A: 010, B: NO}, calls_per_second: 2.5}}")
    assert (found.args, found.env, found.calls_per_second) == (["3.10", "12:30"], {"A": "010", "B": "NO"}, 2.5)


def test_headers_take_variables_in_each_clients_spelling(entry, monkeypatch):
    monkeypatch.setenv("A_KEY", "k3y")
    text = "mcpServers: {a: {url: u, headers: {Authorization: 'Bearer ${env:A_KEY}', Region: '${NOT_SET:-eu}'}}}"
    credentials = Credentials(entry(text))
    assert credentials.proof(1).headers == {"Authorization": "Bearer k3y", "Region": "eu"}
    assert credentials.secrets.mask_error("k3y in eu") == "[secret] in eu"
    with pytest.raises(ToolUnavailable, match="asks an editor"):
        Credentials(entry(text.replace("env:A_KEY", "input:a-key"))).proof(1)
