"""Which Valgrind the set-up and the action choose, on a PATH of stand-ins."""

import shutil
import subprocess

import pytest

from github_mock import COMPARE, INSTALL, Job
from harness import ROOT

SCRIPT = ROOT / "scripts/install-valgrind.sh"
REAL = ("bash", "chmod", "env", "ln", "mkdir", "mktemp", "sed", "sort")


class Machine:
    def __init__(self, folder):
        self.bin, self.prefix, self.log = folder / "bin", folder / "my tools", folder / "log"
        self.bin.mkdir()
        self.log.touch()
        for name in REAL:
            (self.bin / name).symlink_to(shutil.which(name))
        self.program("id", "echo 0")

    def program(self, name, script):
        (self.bin / name).write_text(f"#!/bin/sh\n{script}\n")
        (self.bin / name).chmod(0o755)

    def valgrind(self, version):
        self.program("valgrind", f"echo valgrind-{version}")

    def installer(self, name, folder, version):
        """It makes a Valgrind in `folder`, which is a word of its script."""
        self.program(
            name,
            f'echo {name} "$@" >> {self.log}; echo chatter; mkdir -p {folder}\n'
            f"printf '#!/bin/sh\\necho valgrind-{version}' > {folder}/valgrind\n"
            f"chmod +x {folder}/valgrind",
        )

    def conda(self, name="conda"):
        self.installer(name, '"$5/bin"', "3.27.1")

    def apt(self):
        self.installer("apt-get", self.bin, "3.22.0")

    def run(self, **variables):
        environ = {"PATH": self.bin, **variables}
        return subprocess.run([SCRIPT, self.prefix], env=environ, capture_output=True, text=True)


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


@pytest.mark.parametrize("version", [None, "3.9.0", "3.19.0", "3.26.0"])
def test_conda_forge_stands_in_for_a_missing_or_old_one_once(machine, version):
    machine.conda()
    machine.apt()
    if version:
        machine.valgrind(version)
    for _ in range(2):
        assert machine.run().stdout == f"{machine.prefix}/bin/valgrind\n"
    (asked,) = machine.log.read_text().splitlines()
    assert asked.endswith("--override-channels -c conda-forge valgrind=3.27.1")


@pytest.mark.parametrize("version", ["3.27.0", "3.28.0.GIT", "3.100.0", "4.0.0"])
def test_a_recent_one_is_kept(machine, version):
    machine.conda()
    machine.valgrind(version)
    assert (machine.run().stdout, machine.log.read_text()) == (f"{machine.bin}/valgrind\n", "")


def test_the_runners_conda_need_not_be_on_path(machine, tmp_path):
    (tmp_path / "miniconda/bin").mkdir(parents=True)
    machine.conda("../miniconda/bin/conda")
    machine.program("micromamba", "exit 1")
    assert machine.run(CONDA=tmp_path / "miniconda").stdout == f"{machine.prefix}/bin/valgrind\n"


@pytest.mark.parametrize("installed", [False, True])
def test_the_systems_is_used_where_conda_fails(machine, installed):
    machine.program("conda", "exit 1")
    machine.apt()
    if installed:
        machine.valgrind("3.19.0")
    done = machine.run()
    assert (done.returncode, done.stdout) == (0, f"{machine.bin}/valgrind\n")
    assert "slowly" in done.stderr
    assert ("apt-get" in machine.log.read_text()) != installed


@pytest.mark.parametrize(("named", "by_apt"), [("~/my valgrind", False), ("valgrind", True)])
def test_a_named_one_is_never_replaced(machine, named, by_apt):
    machine.conda()
    machine.apt()
    assert machine.run(ICOUNT_VALGRIND=named).stdout == f"{named}\n"
    assert not machine.prefix.exists()
    assert (machine.bin / "valgrind").exists() == by_apt


def test_without_any_the_advice_leads_with_conda_forge(machine):
    done = machine.run()
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.index("conda-forge") < done.stderr.index("apt-get")


@pytest.mark.parametrize(
    ("own", "named", "lent"), [(None, "", True), ("3.19.0", "", False), (None, "/opt/mine", False)]
)
def test_the_action_counts_with_it_and_hides_none_of_the_jobs(machine, tmp_path, own, named, lent):
    machine.conda()
    if own:
        machine.valgrind(own)
    job = Job(tmp_path, python=shutil.which("true"))
    job.environ |= {"PATH": str(machine.bin), "ICOUNT_VALGRIND": named, "CONDA": ""}
    assert job.run(INSTALL) == 0
    expected = named or str(tmp_path / "icount-valgrind/bin/valgrind")
    assert job.environment(COMPARE)["ICOUNT_VALGRIND"] == expected
    later = (tmp_path / "path").read_text().strip()
    assert bool(shutil.which("valgrind", path=later)) == lent


@pytest.mark.skipif(not shutil.which("shellcheck"), reason="shellcheck is not on PATH")
def test_shellcheck_accepts_the_script():
    done = subprocess.run(["shellcheck", SCRIPT], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")
