"""An `icount` command that is at work while a test does things to it."""

import contextlib
import os
import signal
import subprocess
import threading
import time

import psutil

from harness import ICOUNT

PATIENCE = 600
# While the file `hold` exists, this case waits, having written its warm parent's id to `held`.
# It lets pass as many visits as `hold` has bytes. The first is the rehearsal, and probes are none.
GATE = """
benchmarks:
  gate:
    setup: |
      import os, time, traceback
      probed = any("/probe/" in frame.filename for frame in traceback.extract_stack())
      with open("visits", "a") as visits:
          visits.write("" if probed else ".")
      holding = not probed and os.path.exists("hold")
      if holding and os.path.getsize("visits") > os.path.getsize("hold"):
          with open("held.new", "w") as held:
              held.write(str(os.getppid()))
          os.rename("held.new", "held")
          while os.path.exists("hold"):
              time.sleep(0.05)
    stmt: sum(range(100))
"""


def until(condition, patience=PATIENCE):
    deadline = time.monotonic() + patience
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return found


def running(processes):
    def runs(process):
        with contextlib.suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    return list(filter(runs, processes))


class Gate:
    def __init__(self, folder):
        self.folder, self.file = folder, folder / "gate.yaml"
        self.file.write_text(GATE)

    def close(self, after=1):
        for name in ("held", "visits"):
            (self.folder / name).unlink(missing_ok=True)
        (self.folder / "hold").write_text("." * after)

    def open(self):
        (self.folder / "hold").unlink()

    def parent(self, live):
        """Wait until the case is held, and return its warm parent."""
        held = self.folder / "held"
        live.until(held.exists)
        return psutil.Process(int(held.read_text()))


class Live(contextlib.AbstractContextManager):
    """Runs in `folder`, with `scratch` as its temporary folder. `said` is all that it prints."""

    def __init__(self, folder, *arguments):
        self.scratch = folder / "tmp"
        self.scratch.mkdir(exist_ok=True)
        self.said = ""
        self.process = subprocess.Popen(
            [*ICOUNT, *map(str, arguments)],
            cwd=folder,
            env={**os.environ, "TMPDIR": str(self.scratch)},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        self._reader = threading.Thread(target=self._read)
        self._reader.start()

    def _read(self):
        with self.process.stdout as lines:
            for line in lines:
                self.said += line

    def until(self, condition):
        until(lambda: condition() or not self._reader.is_alive())
        assert condition(), self.said

    def offspring(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def wait(self):
        code = self.process.wait(PATIENCE)
        self._reader.join()
        return code

    def __exit__(self, *_):
        self.process.kill()
        self.wait()
