"""A file keeps its encoding, its byte order mark and its line breaks."""

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from koog import ToolError
from koog_files import (
    EditFileTool,
    LocalFileSystem,
    MemFileSystem,
    ReadFileTool,
    RegexSearchTool,
    WriteFileTool,
)
from koog_files._encoding import decode

UNICODE = [
    ("", "utf-8"),
    *[("\ufeff", name) for name in ("utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")],
]


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(("mark", "encoding"), [*UNICODE, ("", "cp1252")])
def test_every_tool_keeps_the_form(tmp_path, mark, encoding, ending):
    def saved(text):
        return (mark + text.replace("\n", ending)).encode(encoding)

    fs = LocalFileSystem(tmp_path)
    file = tmp_path / "f"
    file.write_bytes(saved("Größe;Preis\n1;2 €\n"))
    assert ReadFileTool(fs)("f") == "Größe;Preis\n1;2 €"
    assert RegexSearchTool(fs)("^Größe") == "f:1: Größe;Preis"

    WriteFileTool(fs)("f", ReadFileTool(fs)("f"))
    assert file.read_bytes() == saved("Größe;Preis\n1;2 €\n")
    EditFileTool(fs)("f", "2 €", "2 €\n3;£4")
    assert file.read_bytes() == saved("Größe;Preis\n1;2 €\n3;£4\n")
    WriteFileTool(fs)("f", "é\nb\n")
    assert file.read_bytes() == saved("é\nb\n")


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff")))
@example("bЖbЖb")
@example("\x1b[31mÃ©\x07")
@example("# coding: cp1252\né")
def test_unicode_is_never_taken_for_anything_else(text):
    for mark, encoding in UNICODE:
        data = (mark + text).encode(encoding)
        decoded = decode(data, "cp1252")
        assert decoded.text == mark + text
        assert decoded.text.encode(decoded.codec) == data


@pytest.mark.parametrize(
    ("encoding", "text"),
    [("cp1252", "£5"), ("Windows-1251", "привет"), ("shift_jis", "日本語"), ("latin-1", "½°")],
)
def test_the_legacy_encoding_can_be_named(tmp_path, encoding, text):
    (tmp_path / "f").write_bytes(text.encode(encoding))
    EditFileTool(LocalFileSystem(tmp_path, encoding=encoding))("f", text, text * 2)
    assert (tmp_path / "f").read_bytes() == (text * 2).encode(encoding)


def test_with_utf_8_named_a_legacy_file_is_refused(tmp_path):
    (tmp_path / "f").write_bytes(b"caf\xe9")
    with pytest.raises(ToolError, match="`encoding` option"):
        LocalFileSystem(tmp_path, encoding="utf-8").read("f")


def test_a_character_that_the_encoding_lacks_is_named(tmp_path):
    (tmp_path / "f").write_bytes(b"caf\xe9")
    with pytest.raises(ToolError, match="saved as cp1252, which has no '→'"):
        EditFileTool(LocalFileSystem(tmp_path))("f", "c", "→")
    assert (tmp_path / "f").read_bytes() == b"caf\xe9"


@pytest.mark.parametrize("old", [b"ascii", b"\xe9\0binary"])
def test_ascii_and_binary_files_become_utf_8(tmp_path, old):
    (tmp_path / "f").write_bytes(old)
    WriteFileTool(LocalFileSystem(tmp_path))("f", "é→")
    assert (tmp_path / "f").read_bytes() == "é→".encode()


@pytest.mark.parametrize(
    ("old", "new", "result"),
    [
        ("two\nthree", "2\n3", "one\r\n2\n3\nfour\n"),
        ("three", "3\n3", "one\r\ntwo\n3\n3\nfour\n"),
        ("one", "0\n1", "0\r\n1\r\ntwo\nthree\nfour\n"),
        ("one\ntwo\nthree", "1\n2\n3", "1\r\n2\n3\nfour\n"),
        ("one\ntwo\nthree", "0\none\ntwo\n3", "0\r\none\r\ntwo\n3\nfour\n"),
        ("one\ntwo\n", "two\n", "two\nthree\nfour\n"),
        ("o", "\n", "\r\nne\r\ntw\n\nthree\nf\nur\n"),
    ],
)
def test_an_edit_follows_the_breaks_where_it_is(old, new, result):
    fs = MemFileSystem({"f": "one\r\ntwo\nthree\nfour\n"})
    EditFileTool(fs)("f", old, new, replace_all=True)
    assert fs.read("f") == result


@given(st.text("ab\r\n", min_size=1))
def test_writing_back_what_was_read_changes_nothing(text):
    fs = MemFileSystem({"f": text})
    WriteFileTool(fs)("f", ReadFileTool(fs)("f"))
    assert fs.read("f") == text


@given(st.lists(st.sampled_from(["a", "b", "\n", "\r\n"])), st.text("ab\n"))
def test_a_write_changes_only_the_breaks_of_its_content(old, content):
    fs = MemFileSystem({"f": "".join(old)})
    WriteFileTool(fs)("f", content + "b\n")
    assert fs.read("f").replace("\r\n", "\n").rstrip("\n") == content + "b"


@pytest.mark.parametrize(("content", "result"), [("a\r\nb", "a\r\nb"), ("", "")])
def test_spelt_out_breaks_and_emptiness_are_written_as_given(content, result):
    fs = MemFileSystem({"f": "one\ntwo\n"})
    WriteFileTool(fs)("f", content)
    assert fs.read("f") == result
