"""Chromium and Firefox, and a page in either, used as a reader would."""

import os
import shutil

import pytest

DESK, PHONE = (1366, 650), (390, 720)

_QUIET_CHROMIUM = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)
_ALL = "[...document.querySelectorAll(arguments[0])]"
_VISIBLE = f"{_ALL}.filter(e => e.checkVisibility())"


def start(name):
    """Given the paths of the browser and its driver, Selenium downloads nothing."""
    from selenium import webdriver

    if name == "chromium":
        options, service = webdriver.ChromeOptions(), webdriver.ChromeService
        browser, driver = shutil.which("chromium"), shutil.which("chromedriver")
        options.arguments.extend(_QUIET_CHROMIUM.split() + ["--no-sandbox"] * (os.geteuid() == 0))
    else:
        options, service = webdriver.FirefoxOptions(), webdriver.FirefoxService
        browser = shutil.which("firefox-esr") or shutil.which("firefox")
        driver = shutil.which("geckodriver")
        options.add_argument("-headless")
    if not (browser and driver):
        pytest.skip(f"{name} or its driver is missing: run scripts/install-tools.sh test")
    options.binary_location, options.enable_bidi = browser, True
    return (webdriver.Chrome if name == "chromium" else webdriver.Firefox)(options, service(driver))


class Page:
    def __init__(self, browser):
        self.browser, self.errors, self._size = browser, [], None
        browser.script.add_javascript_error_handler(lambda error: self.errors.append(error.text))

    def open(self, address, size=DESK):
        self.browser.get("about:blank")
        if size != self._size:
            viewport = dict(zip(("width", "height"), size, strict=True))
            window = self.browser.current_window_handle
            self.browser.browsing_context.set_viewport(context=window, viewport=viewport)
            self._size = size
        self.browser.get(address)

    def run(self, script, *arguments):
        return self.browser.execute_script(script, *arguments)

    def one(self, selector):
        return self.browser.find_element("css selector", selector)

    def visible(self, selector):
        """Their texts, with white space as it is shown."""
        return self.run(
            f"return {_VISIBLE}.map(e => (e.innerText ?? e.textContent).trim())", selector
        )

    def boxes(self, selector):
        """Left, top, right and bottom, from the corner of the screen."""
        sides = "map(e => e.getBoundingClientRect()).map(b => [b.left, b.top, b.right, b.bottom])"
        return self.run(f"return {_VISIBLE}.{sides}", selector)

    def starting(self, selector, text):
        script = f"return {_ALL}.find(e => e.textContent.startsWith(arguments[1]))"
        return self.run(script, selector, text)

    def click(self, selector, text=""):
        """With the mouse. The driver would scroll it no further than under the bar at the top."""
        found = self.starting(selector, text)
        self.run("arguments[0].scrollIntoView({block: 'center'})", found)
        found.click()

    def press(self, *keys):
        """Returns the text of what then has the focus."""
        from selenium.webdriver import ActionChains, Keys

        ActionChains(self.browser).send_keys(*(getattr(Keys, key) for key in keys)).perform()
        return self.focused

    @property
    def focused(self):
        return self.run("return document.activeElement.textContent").strip()

    @property
    def fragment(self):
        return self.run("return location.hash")
