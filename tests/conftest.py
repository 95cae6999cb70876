import functools

import pytest
import typer.main


@pytest.fixture(scope="session", autouse=True)
def commands_built_once():
    """Typer builds every command anew for each call, which takes longer than most tests do."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(typer.main, "get_command", functools.cache(typer.main.get_command))
        yield
