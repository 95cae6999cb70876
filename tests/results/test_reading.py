"""Bytes become text in one way, and a table of kinds picks each file's reader."""

import codecs
import gzip

import pytest

import icount
from icount.files import open_text
from icount.results.reading import File, Kind, recognise, text_kind

TEXT = "Case Name;Execution Time (µs)\r\ncafé \u2013 3€;1,5\r\n"


@pytest.mark.parametrize(
    "data",
    [
        *(TEXT.encode(name) for name in ("utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32")),
        codecs.BOM_UTF16_BE + TEXT.encode("utf-16-be"),
        gzip.compress(TEXT.encode("utf-16")),
    ],
    ids=range(7),
)
def test_every_form_of_unicode_gives_the_same_text(data):
    assert File("f", data).text() == TEXT


def test_windows_1252_is_read_only_where_it_is_asked_for():
    file = File("f", TEXT.encode("cp1252"))
    assert file.text(code_page=True) == TEXT
    with pytest.raises(icount.InputError, match="f:1: byte 0xB5 is not UTF-8 text: save the file"):
        file.text()


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (TEXT.encode("utf-16")[:-3], "f:2: the file is cut off"),
        (TEXT.encode("utf-8-sig") + b"\xe9;2\n", "f:3: byte 0xE9 is not UTF-8 text"),
        (b"Case Name;Execution Time\r\x81a;2\r", "f:2: byte 0x81 is not UTF-8 text"),
    ],
    ids=["cut UTF-16", "UTF-8 with a mark", "another code page"],
)
def test_a_damaged_table_is_never_taken_for_windows_1252(data, message, tmp_path):
    (tmp_path / "f").write_bytes(data)
    with pytest.raises(icount.InputError, match=message):
        icount.load_run(tmp_path / "f")


def test_the_first_kind_that_fits_reads_the_file():
    kinds = [
        Kind(lambda file: file.head.startswith(b"MAGIC"), lambda file: len(file.data)),
        text_kind(str.isupper, lambda text, source: f"{source} shouts {text}"),
    ]
    files = [File("f", data) for data in (b"MAGIC!", b"HI", b"hi")]
    found = [(kind := recognise(file, kinds)) and kind.read(file) for file in files]
    assert found == [6, "f shouts HI", None]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_streamed_file_gives_the_same_text(tmp_path, encoding, pack):
    (tmp_path / "f").write_bytes(pack("fn=café\n".encode(encoding)))
    with open_text(tmp_path / "f") as text:
        assert text.read() == "fn=café\n"
