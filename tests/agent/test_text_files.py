import pytest

from agent.text_files import decode_text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize("text", ["", "{}", "£5\n", "name;m²\n", "à,Müller", "a,b\n" * 20_000 + "Zoë"], ids=len)
def test_a_file_reads_the_same_in_each_usual_encoding(text, encoding):
    assert decode_text(text.replace("\n", "\r\n").encode(encoding)) == text


def test_short_utf_8_with_a_rare_sign_is_not_taken_for_another_encoding():
    assert decode_text("✓\ntotal,1001,total,1001\n".encode()) == "✓\ntotal,1001,total,1001\n"


@pytest.mark.parametrize("data", [b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", b"a,b\n1,\x81\n", "a,b".encode("utf-16-le")])
def test_what_is_not_text_is_refused(data):
    with pytest.raises(ValueError, match="not a text file"):
        decode_text(data)
