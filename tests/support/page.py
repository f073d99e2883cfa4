"""The page of `brisk html` in a browser. Import `show` with the `browser` fixture."""

import pytest

LEFT, UP, RIGHT, DOWN, ENTER, ESCAPE, TAB, SHIFT = "\ue012\ue013\ue014\ue015\ue007\ue00c\ue004\ue008"


class Page:
    def __init__(self, browser, path):
        self.browser = browser
        browser.open(path)
        browser.driver.execute_async_script("""
            const done = arguments[0], status = document.getElementById("loading");
            const wait = () => status.hidden || status.textContent.includes("damaged") ? done() : setTimeout(wait, 5);
            wait();
        """)

    def text(self, selector):
        return self.browser.texts(selector)[0]

    def rows(self, table):
        return self.browser.run("""return [...document.querySelectorAll(arguments[0] + " tbody tr")]
            .map(row => [...row.cells].map(cell => cell.textContent))""", table)

    def samples(self):
        return {row[3]: int(row[2].replace(",", "")) for row in self.rows("#functions")}

    def figures(self):
        return dict(zip(self.browser.texts("#figures dt"), self.browser.texts("#figures dd")))

    def boxes(self):
        """The flame graph's names and widths in per cent, parents first."""
        return self.browser.run("""return [...document.getElementById("flame").children]
            .map(box => [box.textContent, Math.round(parseFloat(box.style.width))])""")

    def click(self, selector, text):
        self.browser.run("return [...document.querySelectorAll(arguments[0])].find(e => e.textContent.startsWith("
                         "arguments[1]))", selector, text).click()

    def press(self, *keys, focus=None):
        if focus:
            self.browser.run("document.querySelector(arguments[0]).focus()", focus)
        self.browser.actions().send_keys(*keys).perform()

    def is_in_view(self, selector):
        return self.browser.run("""const box = document.querySelector(arguments[0]).getBoundingClientRect();
            return box.top >= 0 && box.bottom <= innerHeight && box.right <= innerWidth""", selector)

    def focused(self):
        return self.browser.run("return document.activeElement.id || document.activeElement.textContent")


@pytest.fixture
def show(brisk, browser):
    def write_and_open(*arguments, **options):
        brisk("html", *arguments, **options)
        return Page(browser, "report.html")

    browser.errors()
    yield write_and_open
    assert browser.errors() == []
