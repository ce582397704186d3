import pytest

from agent.text_files import decode_text, open_text

ENCODINGS = ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("text", ["", "{}", "£5\n", "name;m²\n", "à,Müller", "a,b\n" * 20_000 + "Zoë"], ids=len)
def test_a_file_reads_the_same_in_each_usual_encoding(text, encoding, tmp_path):
    (path := tmp_path / "a.txt").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    with open_text(path) as file:
        assert file.read() == decode_text(path.read_bytes()) == text


def test_short_utf_8_with_a_rare_sign_is_not_taken_for_another_encoding():
    assert decode_text("✓\ntotal,1001,total,1001\n".encode()) == "✓\ntotal,1001,total,1001\n"


@pytest.mark.parametrize("data", [b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", b"a,b\n1,\x81\n"])
def test_what_is_not_text_is_refused(data):
    with pytest.raises(ValueError, match="not a text file"):
        decode_text(data)
