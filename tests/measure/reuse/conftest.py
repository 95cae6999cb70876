import pytest


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    """One of the test's own, from which counts are reused."""
    monkeypatch.delenv("ICOUNT_FRESH")
    monkeypatch.setenv("ICOUNT_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "counts"
