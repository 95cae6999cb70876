import os
import site
import subprocess
import tempfile
import textwrap
import venv
from pathlib import Path

import pytest


class Repo:
    """A real git repository, and a user's view of its state."""

    def __init__(self, root):
        self.root = root
        root.mkdir()
        self.git("init", "-b", "main")

    def git(self, *arguments):
        done = subprocess.run(["git", *arguments], cwd=self.root, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def write(self, files):
        """None removes a file."""
        for name, text in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if text is None:
                path.unlink()
            else:
                path.write_text(textwrap.dedent(text))

    def commit(self, subject, files=None):
        self.write(files or {})
        self.git("add", "-A")
        self.git("commit", "--allow-empty", "-m", subject)
        return self.git("rev-parse", "HEAD")

    def merge(self, branch):
        self.git("merge", "--no-ff", "-m", f"Merge {branch}", branch)
        return self.git("rev-parse", "HEAD")

    def state(self):
        """Every file, .git included, and every temporary worktree."""
        files = {path: path.read_bytes() for path in self.root.rglob("*") if path.is_file()}
        return files, list(Path(tempfile.gettempdir()).glob("icount-*"))

    def chain(self, additions, note=""):
        """A package whose one function adds this many times, and its definitions."""
        return {
            "src/mylib/__init__.py": f"""\
                # {note}
                def chain(x):
                    for _ in range({additions}):
                        y = x + x
                    return y
                """,
            "benchmarks/suite.yaml": """\
                path: [../src]
                imports: [mylib]
                setup: x = torch.ones(4)
                benchmarks:
                  chain: {stmt: mylib.chain(x)}
                  plain: {stmt: x * x}
                """,
        }


@pytest.fixture
def repo(tmp_path, monkeypatch):
    """An empty repository that is the working folder, with none of this machine's settings."""
    for name in [name for name in os.environ if name.startswith("GIT_")]:
        monkeypatch.delenv(name)
    settings = tmp_path / "gitconfig"
    settings.write_text("[user]\nname = A User\nemail = user@example.com\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(settings))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    (scratch := tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    made = Repo(tmp_path / "my project")
    monkeypatch.chdir(made.root)
    return made


@pytest.fixture
def environment(tmp_path):
    """An interpreter that sees torch, and a site-packages of its own to install into."""
    venv.create(tmp_path / "env", symlinks=True)
    (packages,) = (tmp_path / "env").glob("lib/*/site-packages")
    (packages / "outer.pth").write_text("\n".join(site.getsitepackages()))
    return tmp_path / "env/bin/python", packages
