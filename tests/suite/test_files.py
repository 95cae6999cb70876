from collections.abc import Callable
from pathlib import Path

import pytest

from icount.suite.case import Case, Snippet
from icount.suite.loader import load_cases

Load = Callable[..., list[Case]]
Refusal = Callable[..., str]

SAMPLE = "# größe\nbenchmarks:\n  b:\n    stmt: |\n      x = 'é'\n      x\n"


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)


def write(path: str, name: str) -> None:
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(f"benchmarks:\n  {name}: {{stmt: x}}\n")


def test_a_folder_gives_its_visible_yaml_files_sorted_and_once_each() -> None:
    for index, path in enumerate(["z.yml", "m/a.yaml", "a.YAML", ".a.yaml", ".m/a.yaml", "a.txt"]):
        write(f"my défs/{path}", f"c{index}")
    assert [case.id for case in load_cases("my défs", "my défs/z.yml")] == ["c2", "c1", "c0"]


def test_an_existing_path_outranks_a_built_in_suite() -> None:
    write("core/a.yaml", "mine")
    assert [case.id for case in load_cases("core")] == ["mine"]


def test_path_is_relative_to_the_file_not_the_working_folder(tmp_path: Path) -> None:
    write("defs/lib/unused.txt", "a")
    Path("defs/a.yaml").write_text("path: lib\nbenchmarks: {a: {stmt: x}}")
    assert load_cases("defs")[0].path == (tmp_path.resolve() / "defs/lib",)


def test_one_id_in_two_files_names_both(refusal: Refusal) -> None:
    write("a.yaml", "add")
    write("b.yaml", "add")
    error = refusal(load_cases, "a.yaml", "b.yaml")
    assert error.startswith("b.yaml:2: the id 'add' is already used at a.yaml:2")


def test_missing_definitions_get_a_suggestion(refusal: Refusal) -> None:
    write("defs/suite.yaml", "a")
    Path("empty").mkdir()
    assert "did you mean 'core'?" in refusal(load_cases, "coer")
    assert "did you mean 'defs/suite.yaml'?" in refusal(load_cases, "defs/suite.yml")
    assert "holds no *.yaml" in refusal(load_cases, "empty")
    assert "no definitions given" in refusal(load_cases)


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_encodings_and_line_ends_read_alike(load: Load, encoding: str, newline: str) -> None:
    (case,) = load(SAMPLE.replace("\n", newline).encode(encoding))
    assert case.stmt == Snippet("x = 'é'\nx", 5)


@pytest.mark.parametrize(
    ("content", "line", "message"),
    [
        ("benchmarks:\r\n  é: {stmt: x}".encode("cp1252"), 2, "save the file as UTF-8"),
        ("benchmarks:\n\tb:\n\t\tstmt: x", 2, "indent with spaces, not tabs"),
        ("benchmarks:\n  b:\n    stmt: x\n\ttags: a", 4, "indent with spaces, not tabs"),
        ("imports: a\nsetup:\xa0x\nbenchmarks: {}", 2, "replace the no-break spaces"),
        ("```yaml\nbenchmarks: {}\n```", 1, "remove the Markdown fence"),
        ("benchmarks:\n\xa0\xa0b: {stmt: x}", 2, "invisible character U+00A0"),
        ("benchmarks:\n  b: {stmt: x, tags: \u201ca\u201d}", 2, "curly quotes"),
        ("benchmarks:\n  b: {stmt: x}\n\x1a", 3, "invisible character U+001A"),
    ],
)
def test_an_editors_damage_is_named(
    load: Load, refusal: Refusal, content: str | bytes, line: int, message: str
) -> None:
    error = refusal(load, content)
    assert error.startswith(f"s.yaml:{line}: ")
    assert message in error
