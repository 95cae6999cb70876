"""How a report grows from 100 cases to 1,000: writing it, its size, and using it in Chromium.

    python benchmarks/report_size.py

The cases are copies of the recorded A/B in tests/data/ab, each with its profiles and samples.
Times are CPU times, and both sizes are measured in one run, so their ratio holds on a busy machine.
"""

import itertools
import os
import shutil
import statistics
import tempfile
import time
from pathlib import Path

from selenium import webdriver

import icount
from icount.report.rendering import write_report

RECORDED = Path(__file__).parent.parent / "tests" / "data" / "ab"
SIZES = (100, 1000)
REPEATS = 3
FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --window-size=1280,900"
)
ACTIONS = {
    "sort": "document.querySelectorAll('#cases th')[2].click()",
    "open a case": "document.querySelector('tr[data-state]:not([hidden], .open)').click()",
    "filter": "const box = document.querySelector('#filter'); box.value = 'a'; box.oninput()",
    "show all rows": "document.querySelector('#more').click()",
}
LAID_OUT = "return document.body.offsetHeight"  # reading a size makes the browser lay out


def enlarged(run: icount.Run, size: int) -> icount.Run:
    copies = enumerate(itertools.islice(itertools.cycle(run.cases), size))
    cases = [case.model_copy(update={"id": f"{case.id}/{number}"}) for number, case in copies]
    return run.model_copy(update={"cases": cases})


def writing(size: int, path: Path) -> dict[str, float]:
    old, new = (enlarged(icount.load_run(RECORDED / name), size) for name in ("a.json", "b.json"))
    comparison = icount.compare_runs(old, new)
    start = time.process_time()
    write_report(comparison, path)
    return {"write (s)": time.process_time() - start, "size (MB)": path.stat().st_size / 1e6}


def using(browser: webdriver.Chrome, path: Path) -> dict[str, float]:
    browser.get(path.as_uri())
    browser.execute_cdp_cmd("Performance.enable", {})
    rounds = []
    for _ in range(REPEATS):
        browser.execute_script("history.replaceState(null, '', '#')")  # forget the opened case
        marks = [0.0]  # each load starts the clock again
        browser.refresh()
        for action in ("", *ACTIONS.values()):
            browser.execute_script(f"{action}; {LAID_OUT}")
            marks.append(thread_time(browser))
        rounds.append([1000 * (end - start) for start, end in itertools.pairwise(marks)])
    medians = map(statistics.median, zip(*rounds, strict=True))
    return {f"{name} (ms)": ms for name, ms in zip(["load", *ACTIONS], medians, strict=True)}


def thread_time(browser: webdriver.Chrome) -> float:
    """The CPU seconds of the page's main thread, which is what a reader waits for."""
    metrics = browser.execute_cdp_cmd("Performance.getMetrics", {})["metrics"]
    return float(next(metric["value"] for metric in metrics if metric["name"] == "ThreadTime"))


def chromium() -> webdriver.Chrome:
    browser, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if browser is None or driver is None:
        raise SystemExit("this needs chromium and chromedriver on PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = browser
    options.arguments.extend(FLAGS.split() + ["--no-sandbox"] * (os.geteuid() == 0))
    return webdriver.Chrome(options, webdriver.ChromeService(driver))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        path = Path(folder, "report.html")
        writing(10, path)  # pays for the imports and the fonts
        small, large = ({**writing(size, path), **using(browser, path)} for size in SIZES)
    print(f"{'cases':20}{SIZES[0]:>10,}{SIZES[1]:>10,}{'ratio':>8}")
    for name, figure in small.items():
        print(f"{name:20}{figure:10.1f}{large[name]:10.1f}{large[name] / figure:8.1f}")


if __name__ == "__main__":
    main()
