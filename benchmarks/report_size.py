"""How a report grows from 100 cases to 1,000: writing it, its size, and using it in Chromium.

    python benchmarks/report_size.py

The cases are copies of the recorded A/B in tests/data/ab, each with its profiles and samples.
Both sizes are measured in one run, so their ratio holds on a slower machine.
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
from icount.report.html_report import write_report

RECORDED = Path(__file__).parent.parent / "tests" / "data" / "ab"
SIZES = (100, 1000)
REPEATS = 5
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
# Reading a size makes the browser lay the page out.
TIMED = """const start = performance.now(); {};
document.body.offsetHeight; return performance.now() - start"""
LOADED = "return performance.getEntriesByType('navigation')[0].loadEventEnd"


def enlarged(run: icount.Run, size: int) -> icount.Run:
    copies = enumerate(itertools.islice(itertools.cycle(run.cases), size))
    cases = [case.model_copy(update={"id": f"{case.id}/{number}"}) for number, case in copies]
    return run.model_copy(update={"cases": cases})


def writing(size: int, path: Path) -> dict[str, float]:
    old, new = (enlarged(icount.load_run(RECORDED / name), size) for name in ("a.json", "b.json"))
    comparison = icount.compare_runs(old, new)
    start = time.process_time()
    write_report(comparison, path)
    return {"write (CPU s)": time.process_time() - start, "size (MB)": path.stat().st_size / 1e6}


def using(browser: webdriver.Chrome, path: Path) -> dict[str, float]:
    rounds = []
    for _ in range(REPEATS):
        browser.get("about:blank")
        browser.get(path.as_uri())
        times = [browser.execute_script(TIMED.format(action)) for action in ACTIONS.values()]
        rounds.append([browser.execute_script(LOADED), *times])
    medians = map(statistics.median, zip(*rounds, strict=True))
    return {f"{name} (ms)": ms for name, ms in zip(["load", *ACTIONS], medians, strict=True)}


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
