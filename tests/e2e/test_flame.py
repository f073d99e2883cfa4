"""The flame graph's SVG: as drawn, and as it behaves in a browser."""

import json
import random
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

from support.browser import browser  # noqa: F401

SVG = "{http://www.w3.org/2000/svg}"
STACKS = "main;parse;read_[k] 10\nmain;parse 20\nmain;walk;walk;read_[k] 40\nmain;draw;[unknown] 30\n"
HOSTILE = [
    "</script><script>window.attacked=1</script>",
    "]]><img src=x onerror='window.attacked=1'/>",
    '"/><a href="javascript:window.attacked=1">&amp',
    "\\u0022\\ \x1b[31m \u2028 \uffff",
]


def draw(brisk, text, *options):
    brisk("flame", *options, input=text)
    return ElementTree.parse("flame.svg").getroot()


def drawn_boxes(picture):
    """(tooltip, row from the top, left edge and width in percent) of each box."""
    groups = picture.findall(f"{SVG}g[@id='boxes']/{SVG}g")
    places = [{key: float(group.find(f"{SVG}rect").get(key)) for key in ("x", "y", "width")} for group in groups]
    rows = sorted({place["y"] for place in places})
    left, scale = places[0]["x"], 100 / places[0]["width"]
    return [
        (group[0].text, rows.index(place["y"]), round((place["x"] - left) * scale), round(place["width"] * scale))
        for group, place in zip(groups, places)
    ]


def test_boxes_are_drawn_without_scripts(brisk):
    assert drawn_boxes(draw(brisk, STACKS)) == [
        ("all (100 samples, 100.00%)", 4, 0, 100),
        ("main (100 samples, 100.00%)", 3, 0, 100),
        ("draw (30 samples, 30.00%)", 2, 0, 30),
        ("[unknown] (30 samples, 30.00%)", 1, 0, 30),
        ("parse (30 samples, 30.00%)", 2, 30, 30),
        ("read (10 samples, 10.00%)", 1, 30, 10),
        ("walk (40 samples, 40.00%)", 2, 60, 40),
        ("walk (40 samples, 40.00%)", 1, 60, 40),
        ("read (40 samples, 40.00%)", 0, 60, 40),
    ]


def test_reverse_icicle_and_title(brisk):
    picture = draw(brisk, STACKS, "--reverse", "--icicle", "--title", "a <b> & c")
    assert [box for box in drawn_boxes(picture) if box[1] == 1] == [
        ("[unknown] (30 samples, 30.00%)", 1, 0, 30),
        ("parse (20 samples, 20.00%)", 1, 30, 20),
        ("read (50 samples, 50.00%)", 1, 50, 50),
    ]
    assert picture.find(f".//{SVG}text[@id='title']").text == "a <b> & c"


def test_width_is_weight_not_samples(brisk):
    text = "".join(f"app 7 1.000000: {period} cycles:\n\t 10 {name} (/a)\n\n" for name, period in [("a", 1), ("b", 9)])
    assert drawn_boxes(draw(brisk, text))[-1] == ("b (1 sample, 90.00%)", 0, 10, 90)


@pytest.mark.parametrize(
    "share, caption",
    [
        (40, "space::Table<int, std::less<int> >::insert(int)"),
        (16, "space::Table<…>::insert(…)"),
        (10, "…e<…>::insert(…)"),
        (5, "insert…"),
    ],
)
def test_names_are_shortened_to_fit(brisk, share, caption):
    text = f"space::Table<int, std::less<int> >::insert(int) {share}\nz {100 - share}\n"
    shown = draw(brisk, text).findall(f"{SVG}g[@id='boxes']/{SVG}g/{SVG}text")[1].text
    assert shown == caption


def test_deep_stacks_of_long_names_stay_small(brisk):
    generator = random.Random(3)
    names = [f"space::Class{number}<{'Argument, ' * 300}>::run" for number in range(20)]
    draw(brisk, "".join(";".join(generator.choices(names, k=60)) + " 1\n" for _ in range(20)))
    assert Path("flame.svg").stat().st_size < 350_000


def test_runaway_recursion_is_cut(brisk):
    picture = draw(brisk, "f;" * 200000 + "g 1\n")
    assert len(drawn_boxes(picture)) == 2000
    assert not json.loads(picture.find(f"{SVG}script[@id='graph']").text)["isComplete"]


def test_output_choices(brisk):
    Path("stacks").write_text(STACKS)
    brisk("flame", "-i", "stacks", "-o", "other.svg")
    assert brisk("flame", "-i", "stacks", "-o", "-") == Path("other.svg").read_text()
    assert re.findall(r"https?://[^\"]*", Path("other.svg").read_text()) == [
        "http://www.w3.org/2000/svg",
        "http://www.w3.org/2000/svg",
        "http://www.w3.org/1999/xhtml",
    ]
    assert "overwrite the input" in brisk.fails("flame", "-i", "stacks", "-o", "./stacks")
    assert "the graph is SVG" in brisk.fails("flame", "-i", "stacks", "-o", "stacks.png")
    assert "cannot write no/such.svg" in brisk.fails("flame", "-i", "stacks", "-o", "no/such.svg")


@pytest.mark.parametrize("text, message", [("# only a header\n", "no samples"), ("a;b 0\n", "weighs 0")])
def test_a_failure_keeps_the_old_graph(brisk, text, message):
    Path("flame.svg").write_text("old")
    assert message in brisk.fails("flame", input=text)
    assert Path("flame.svg").read_text() == "old"


def test_hostile_names_stay_text(brisk):
    picture = draw(brisk, "".join(f"{name}\udcff 1\n" for name in HOSTILE), "--title", HOSTILE[0])
    tags = {element.tag.removeprefix(SVG) for element in picture.iter()}
    assert tags == {"svg", "title", "style", "rect", "g", "text", "script"}
    assert len(picture.findall(f".//{SVG}script")) == 2
    stored = json.loads(picture.find(f"{SVG}script[@id='graph']").text)
    assert sorted(label[0] for label in stored["labels"][1:]) == sorted(name + "\ufffd" for name in HOSTILE)


@pytest.mark.release_only
class TestInBrowser:
    @pytest.fixture
    def page(self, brisk, browser):  # noqa: F811
        def show(text=STACKS, *options):
            brisk("flame", *options, input=text)
            browser.open("flame.svg")
            return browser

        yield show
        assert browser.errors() == []

    @staticmethod
    def box(page, name):
        script = "return [...document.querySelectorAll('#boxes g')].find(g => g.textContent === arguments[0])"
        return page.run(script + ".firstChild", name)

    def share(self, page, name):
        return round(100 * self.box(page, name).rect["width"] / self.box(page, "all").rect["width"])

    @pytest.mark.parametrize("options", [[], ["--icicle"]])
    def test_zoom(self, page, options):
        page = page(STACKS, *options)
        assert self.share(page, "parse") == 30
        page.actions().click(self.box(page, "parse")).perform()
        assert sorted(page.texts("#boxes text")) == ["all", "main", "parse", "read"]
        assert (self.share(page, "parse"), self.share(page, "read")) == (100, 33)
        page.find("#reset").click()
        assert self.share(page, "parse") == 30
        assert not page.find("#reset").is_displayed()

    def test_zoom_shows_what_was_too_narrow_to_draw(self, page):
        page = page("wide 200000\nmiddle 10000\nmiddle;narrow 550\nmiddle;narrow;tiny 50\n")
        assert not any("tiny" in box[0] for box in drawn_boxes(ElementTree.parse("flame.svg").getroot()))
        for name in ("middle", "narrow"):
            page.actions().click(self.box(page, name)).perform()
        assert self.share(page, "tiny") == 8

    def test_search(self, page):
        page = page()
        for text, share, names in [
            ("READ", "0.00%", []),
            ("read", "50.00%", ["read", "read"]),
            ("walk", "40.00%", ["walk", "walk"]),
            ("^(parse|read)$", "70.00%", ["parse", "read", "read"]),
            ("[unknown]", "30.00%", ["[unknown]"]),
            ("(", "0.00%", []),
        ]:
            page.actions().send_keys("/" + text).perform()
            assert page.texts("#matched") == [f"Matched {share}"]
            assert page.texts("#boxes .match") == names
            page.actions().send_keys("\ue00c").perform()
            assert page.texts("#matched") == [""]
            page.run("document.activeElement.blur()")
        page.actions().click(self.box(page, "parse")).send_keys("/read").perform()
        assert page.texts("#matched") == ["Matched 50.00% (33.33% of zoom)"]

    def test_tooltip(self, page):
        page = page()
        page.actions().move_to_element(self.box(page, "parse")).perform()
        assert page.find("#tooltip").is_displayed()
        assert page.texts("#tooltip *") == ["parse", "30.00% of all · 20.00% self · 30 samples"]

    def test_a_difference_keeps_its_colours_and_gives_its_change(self, page):
        with page(STACKS).window(640, 720):
            page = page("main;parse 1000000 3000000\nmain;read 3000000 1000000\nmain;gone 1000000 0\n", "--reverse")
            right, left = page.run("""return [document.getElementById("subtitle").getBoundingClientRect().right,
                document.getElementById("legend").getBoundingClientRect().left]""")
            assert right < left
        page.open("flame.svg")
        colour = self.box(page, "parse").value_of_css_property("fill")
        page.actions().send_keys("/parse").perform()
        page.actions().move_to_element(self.box(page, "parse")).perform()
        assert page.texts(".match") == ["parse"] and self.box(page, "parse").value_of_css_property("fill") == colour
        assert "+55.00 points, was 20.00%" in page.texts("#tooltip div")[0]

    def test_hostile_names(self, page):
        page = page("".join(f"{name} 1\n" for name in HOSTILE))
        for number, name in enumerate(sorted(HOSTILE), 1):
            page.actions().move_to_element(page.find(f"[data-box='{number}'] rect")).perform()
            assert page.texts("#tooltip b") == [name]
        assert page.run("return [window.attacked, document.querySelectorAll('a, img').length]") == [None, 0]
