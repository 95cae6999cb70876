"""A build under test: its interpreter, and the environment that its workers get."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from icount.errors import InputError
from icount.measure.processes import cleanup
from icount.worker.locate import conditions

WORKER = Path(__file__).parent.parent / "worker"

# Everything else is left out, since the mere size of the environment moves raw counts.
SEARCH_PATHS = ("LD_LIBRARY_PATH", "PYTHONPATH")
_CHOOSE_CODE = (*SEARCH_PATHS, "LD_PRELOAD", "PYTHONHOME", "PYTHONUSERBASE", "PYTHONNOUSERSITE")
_FOR_DEVICES = (
    # Which ones, beside CUDA_VISIBLE_DEVICES
    *("CUDA_DEVICE_ORDER", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "ZE_AFFINITY_MASK"),
    *("ONEAPI_DEVICE_SELECTOR", "HSA_OVERRIDE_GFX_VERSION", "CUDA_MPS_PIPE_DIRECTORY"),
    # Their libraries
    *("CUDA_PATH", "ROCM_HOME", "CUDA_MODULE_LOADING", "CUBLAS_WORKSPACE_CONFIG"),
    *("NVIDIA_TF32_OVERRIDE", "TORCH_ALLOW_TF32_CUBLAS_OVERRIDE", "TORCH_CUDNN_V8_API_DISABLED"),
    *("TORCH_BLAS_PREFER_CUBLASLT", "TORCH_LINALG_PREFER_CUSOLVER"),
    # Their allocator
    *("PYTORCH_ALLOC_CONF", "PYTORCH_CUDA_ALLOC_CONF", "PYTORCH_HIP_ALLOC_CONF"),
)
_INHERITED = (
    *_CHOOSE_CODE,
    *_FOR_DEVICES,
    *("HOME", "USER", "CONDA_PREFIX", "CUDA_HOME", "CUDA_VISIBLE_DEVICES", "ROCM_PATH"),
)
_SHELL_NOISE = ("_", "SHLVL", "PWD", "OLDPWD", "PATH", "GLIBC_TUNABLES")
_TUNING_PREFIXES = ("TORCH", "PYTORCH_", "ATEN_", "MKL_", "ONEDNN_", "DNNL_", "GLIBC_TUNABLES")
_SYSTEM_PATH = ("/usr/local/bin", "/usr/bin", "/bin")
# A parent that has started a thread pool cannot fork. Each case raises the count for itself.
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
_LAUNCH_SECONDS = 120
_OLDEST_PYTHON = [3, 10]


@dataclass(frozen=True)
class Build:
    label: str
    """How messages name it."""
    command: tuple[str, ...]
    """The interpreter itself and its flags, with any launcher resolved."""
    environ: Mapping[str, str]
    given: Mapping[str, str]
    """The variables that the user set, which outrank all others."""
    hides_pymalloc: bool
    conditions: Mapping[str, Any] = field(default_factory=dict)
    """What its launcher did to the process, such as choosing its cores. Every worker gets that."""
    free_threaded: bool = False

    @property
    def cores(self) -> Sequence[int] | None:
        return self.conditions.get("CPU affinity")

    def worker(self, under: Sequence[str] = ()) -> list[str]:
        return [*self.launcher(), *under, *self.command, str(WORKER / "main.py")]

    def launcher(self) -> list[str]:
        """Put before a command, it starts that under the build's `conditions`."""
        if not self.conditions:
            return []
        script = str(WORKER / "locate.py")
        return [self.command[0], "-S", script, "--impose", json.dumps(self.conditions)]

    def environment(self, pinned: Mapping[str, str] | None = None) -> dict[str, str]:
        passed = {**self.environ, **(pinned or {})}
        if pinned and pinned.get("CUDA_VISIBLE_DEVICES") == "":  # HIP's own would outrank it
            passed = {name: value for name, value in passed.items() if name not in _FOR_DEVICES}
        return dict(sorted({**passed, **self.given}.items()))

    def search(self) -> dict[str, str]:
        """The variables that decide which code is loaded."""
        passed = self.environment()
        return {name: passed[name] for name in _CHOOSE_CODE if passed.get(name)}

    def searched(self, name: str) -> list[str]:
        """The folders in one of `SEARCH_PATHS`."""
        return list(filter(None, self.environment().get(name, "").split(os.pathsep)))

    def withheld(self) -> list[str]:
        """Variables of the caller's that would change what torch does, had they been passed on."""
        passed = self.environment()
        return sorted(n for n in os.environ if n.startswith(_TUNING_PREFIXES) and n not in passed)


def locate(
    python: str | os.PathLike[str] | None, env: Mapping[str, str] | None, side: str = ""
) -> Build:
    """Find out what `python`, an interpreter or a command that starts one, really runs."""
    if sys.platform != "linux":
        raise InputError("measuring needs Linux; stored runs can be compared anywhere")
    text = os.fspath(python) if python is not None else sys.executable
    label = f"{side} ({text})" if side else text
    given = _absolute(env or {})
    before = {**os.environ, **given}
    found = _ask(_words(text, label), before, label)
    if found["version"] < _OLDEST_PYTHON:
        raise InputError(f"{label} is Python {'.'.join(map(str, found['version']))}: use 3.10+")
    after: dict[str, str] = found["environ"]
    # What a launcher sets is kept, as conda's activation scripts may set anything.
    environ = _absolute(
        {
            name: value
            for name, value in after.items()
            if name in _INHERITED
            or not (before.get(name) == value or name in _SHELL_NOISE or name.startswith("PYENV_"))
        }
    )
    ours = before.get("PATH", "").split(os.pathsep)
    added = [entry for entry in after.get("PATH", "").split(os.pathsep) if entry not in ours]
    path = dict.fromkeys([os.path.dirname(found["executable"]), *added, *_SYSTEM_PATH])
    environ |= {"PATH": os.pathsep.join(path), "LC_ALL": "C.UTF-8", **_ONE_THREAD}
    # A launcher may have extended a given search path.
    given |= {name: environ[name] for name in SEARCH_PATHS if name in given and name in environ}
    command = (found["executable"], *found["flags"])
    build = Build(label, command, environ, given, found["hides_pymalloc"])
    return _conditioned(replace(build, free_threaded=found["free_threaded"]), found)


def _conditioned(build: Build, found: Mapping[str, Any]) -> Build:
    """With all that the launcher did to its process, once that has proved repeatable."""
    wanted = found["conditions"]

    def unlike(others: Mapping[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in wanted.items() if others.get(name, value) != value}

    build = replace(build, conditions=unlike(conditions()))
    if build.conditions:
        words = [*build.launcher(), *build.command]
        if dropped := unlike(_ask(words, build.environment(), build.label)["conditions"]):
            raise InputError(
                f"{build.label} changes the {' and the '.join(dropped)} of its process, which "
                "icount cannot do for its workers. Start icount itself under that launcher, and "
                "name only the interpreter"
            )
    return build


def elsewhere(
    python: str | os.PathLike[str] | None, env: Mapping[str, str] | None, side: str = ""
) -> Build:
    """A build that other hosts will `locate`. Its command is `python` as given, or empty."""
    command = () if python is None else (os.fspath(python),)
    return Build(side, command, {}, _absolute(env or {}), False)


def _words(text: str, label: str) -> list[str]:
    try:
        words = [text] if os.path.exists(text) else shlex.split(text)
    except ValueError as error:
        raise InputError(f"cannot start {label}: {error}") from None
    words[:1] = map(os.path.expanduser, words[:1])
    if words and os.path.isdir(words[0]) and os.path.exists(f"{words[0]}/bin/python"):
        words[0] += "/bin/python"
    if not words or not shutil.which(words[0]):
        raise InputError(
            f"cannot start {label}: no such program. Give an interpreter, such as "
            ".venv/bin/python, or a command that starts one"
        )
    return words


def _ask(words: list[str], environ: Mapping[str, str], label: str) -> dict[str, Any]:
    with cleanup.scratch() as scratch:
        answer = scratch / "answer.json"
        try:
            done = subprocess.run(
                [*words, str(WORKER / "locate.py"), str(answer)],
                env=environ,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=_LAUNCH_SECONDS,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise InputError(f"cannot start {label}: {error}") from None
        if done.returncode or not answer.exists():
            said = (done.stderr or done.stdout).strip()[-2000:] or "it printed nothing"
            raise InputError(f"{label} did not run as Python (exit {done.returncode}): {said}")
        return dict(json.loads(answer.read_text()))


def _absolute(environ: Mapping[str, str]) -> dict[str, str]:
    """Workers do not run in the caller's folder, so relative search paths would lose their aim."""
    return {
        name: os.pathsep.join(map(os.path.abspath, filter(None, value.split(os.pathsep))))
        if name in SEARCH_PATHS and value
        else value
        for name, value in environ.items()
    }
