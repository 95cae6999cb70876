import textwrap
from collections.abc import Callable
from pathlib import Path

import pytest

from icount.errors import InputError
from icount.suite.case import Case
from icount.suite.loader import load_cases


@pytest.fixture
def load(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Callable[[str | bytes], list[Case]]:
    """Load a file's content as `s.yaml`, from a working folder that holds nothing else."""
    monkeypatch.chdir(tmp_path)

    def load(content: str | bytes) -> list[Case]:
        data = content if isinstance(content, bytes) else textwrap.dedent(content).encode()
        Path("s.yaml").write_bytes(data)
        return load_cases("s.yaml")

    return load


@pytest.fixture
def bench(load: Callable[[str], list[Case]]) -> Callable[[str], list[Case]]:
    """Load the keys of one benchmark `b`, which begin on line 3."""
    return lambda keys: load("benchmarks:\n  b:\n" + textwrap.indent(keys, "    ") + "\n")


@pytest.fixture
def refusal() -> Callable[..., str]:
    """The message of the InputError that a call must raise."""

    def refusal(call: Callable[..., object], *args: object, **kwargs: object) -> str:
        with pytest.raises(InputError) as caught:
            call(*args, **kwargs)
        return str(caught.value)

    return refusal
