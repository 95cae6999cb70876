import json

import pytest

import icount


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Saves text, bytes or a JSON document in the working folder, and gives its name."""
    monkeypatch.chdir(tmp_path)

    def write(content, name="results"):
        if not isinstance(content, str | bytes):
            content = json.dumps(content)
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return name

    return write


@pytest.fixture
def times(write):
    return lambda content: {c.id: c.figure("time") for c in icount.load_run(write(content)).cases}


@pytest.fixture
def refusal(write):
    def refusal(content):
        with pytest.raises(icount.InputError) as caught:
            icount.load_run(write(content))
        return str(caught.value)

    return refusal
