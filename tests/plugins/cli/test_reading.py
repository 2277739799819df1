"""Files and stdin, as people save them."""

import json
from base64 import b64decode
from pathlib import Path

import pytest

from koog_cli._reading import read_attachment

KEPT = "--agent support.cli_agent:agent --store sqlite:///agent.db"
TEXT = "café: 5 €\n“naïve”\n"
SAVED = [
    (TEXT.encode(), ""),
    (TEXT.replace("\n", "\r\n").encode("utf-8-sig"), ""),
    (TEXT.replace("\n", "\r\n").encode("utf-16"), ""),
    (f"\ufeff{TEXT}".encode("utf-16-be"), "--encoding cp1251"),
    (TEXT.replace("\n", "\r").encode("cp1252"), ""),
    (TEXT.encode("mac_roman"), "--encoding Mac-Roman"),
]


@pytest.mark.parametrize(("content", "flags"), SAVED)
def test_stdin_and_an_attachment_give_the_same_text_however_it_was_saved(koog, content, flags):
    Path("a.sql").write_bytes(content)
    koog(f"run {KEPT} -s t --attach a.sql {flags}", input=content)
    sent = json.loads(koog("sessions show t --store sqlite:///agent.db --json").stdout)
    prompt, attached = sent["messages"][0]["parts"]
    assert prompt["text"] == TEXT.strip()
    assert (attached["name"], b64decode(attached["data"]).decode()) == ("a.sql", TEXT)


@pytest.mark.parametrize(
    "name", ["a.yaml", "a.toml", "a.LOG", "a.rs", "a.ts", "go.mod", "a.svg", "Dockerfile", ".env"]
)
def test_text_is_attached_as_text_whatever_its_name(tmp_path, name):
    (tmp_path / name).write_text(TEXT, "utf-8")
    attached = read_attachment(str(tmp_path / name), "utf-8")
    assert (attached.media_type, attached.data) == ("text/plain", TEXT.encode())


@pytest.mark.parametrize(
    ("name", "content", "media_type"),
    [
        ("a.PNG", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "image/png"),
        ("a.pdf", b"%PDF-1.4\r\n", "application/pdf"),
        ("a.json", b"{}", "application/json"),
    ],
)
def test_other_files_are_attached_as_they_are(tmp_path, name, content, media_type):
    (tmp_path / name).write_bytes(content)
    attached = read_attachment(str(tmp_path / name), "cp1252")
    assert (attached.media_type, attached.data) == (media_type, content)


def test_text_that_is_not_unicode_is_never_read_in_silence(koog):
    Path("a.log").write_bytes(TEXT.encode("cp1252"))
    assert "was read as cp1252 (see --encoding)" in koog(f"run {KEPT} --attach a.log hi").stderr
    assert "cp1252" not in koog(f"run {KEPT}", input=TEXT.encode("utf-16")).stderr
    Path("program").write_bytes(b"\x7fELF\0\xe9")
    assert "program is not text" in koog(f"run {KEPT} --attach program hi", status=1).stderr
    assert "such as cp1252" in koog(f"run {KEPT} --encoding klingon hi", status=2).stderr
    assert "Cannot read b.log" in koog(f"run {KEPT} --attach b.log hi", status=1).stderr


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_an_export_is_imported_however_it_was_saved(koog, encoding):
    store = "--store sqlite:///agent.db"
    koog(f"run {KEPT} -s t", TEXT)
    entries = map(json.loads, koog(f"sessions export t {store}").stdout.splitlines())
    lines = [json.dumps(each, ensure_ascii=False) for each in entries]
    Path("t.jsonl").write_text("\n".join(lines), encoding, newline="\r\n")
    koog(f"sessions import t.jsonl --to copy {store}")
    shown = json.loads(koog(f"sessions show copy {store} --json").stdout)
    assert shown["messages"][0]["parts"][0]["text"] == TEXT
