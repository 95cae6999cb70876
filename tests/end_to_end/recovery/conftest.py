import pytest

from live import Gate


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "mes données 100%"
    folder.mkdir()
    return folder


@pytest.fixture
def gate(folder):
    return Gate(folder)
