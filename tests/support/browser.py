"""Headless browsers for the pages that brisk writes. Import the `browser` fixture into a test module."""

import contextlib
import os
import shutil
from pathlib import Path

import pytest

from support.marionette import Firefox

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-dev-shm-usage",
    "--disable-smooth-scrolling",
    "--window-size=1280,900",
]


class Browser:
    """`driver` is Selenium's, for whatever this class lacks."""

    def __init__(self, name, profile_folder):
        webdriver = pytest.importorskip("selenium.webdriver", reason="python3-selenium is not installed")
        self.name, self._action_chains = name, webdriver.ActionChains
        self.driver = (self._start_firefox if name == "firefox" else self._start_chromium)(webdriver, profile_folder)

    @staticmethod
    def _start_firefox(webdriver, profile_folder):
        program = shutil.which("firefox-esr") or pytest.skip("firefox-esr is not installed")
        driver = webdriver.Remote(Firefox(program, profile_folder), options=webdriver.FirefoxOptions())
        driver.set_window_size(1280, 900)
        return driver

    @staticmethod
    def _start_chromium(webdriver, profile_folder):
        from selenium.webdriver.chrome.service import Service

        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium") or pytest.skip("chromium is not installed")
        driver_path = shutil.which("chromedriver") or pytest.skip("chromedriver is not installed")
        as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
        for flag in [*FLAGS, *as_root, f"--user-data-dir={profile_folder}"]:
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        return webdriver.Chrome(service=Service(driver_path), options=options)

    @contextlib.contextmanager
    def window(self, width, height):
        self.driver.set_window_size(width, height)
        yield
        self.driver.set_window_size(1280, 900)

    def open(self, path):
        self.driver.get(Path(path).resolve().as_uri())

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def texts(self, selector):
        return self.run("return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)", selector)

    def actions(self):
        """Real pointer and key events: browser.actions().click(element).perform()."""
        return self._action_chains(self.driver, duration=0)

    def errors(self):
        """What the page has logged as an error since the last call."""
        if self.name == "firefox":
            return self.driver.command_executor.errors()
        return [line["message"] for line in self.driver.get_log("browser") if line["level"] == "SEVERE"]


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request, tmp_path_factory):
    started = Browser(request.param, tmp_path_factory.mktemp(request.param))
    yield started
    started.driver.quit()
