"""The manual's links lead somewhere, and its index has every page."""

import re

import pytest

from support.tools import ROOT

pytestmark = pytest.mark.release_only

PAGES = sorted((ROOT / "docs").glob("*.md"))


def prose_of(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def links_of(page):
    targets = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose_of(page)))
    parts = (target.partition("#") for target in targets if "://" not in target)
    return [((page.parent / path).resolve() if path else page, anchor) for path, _, anchor in parts]


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_has_its_page_and_heading():
    links = [(page.name, *link) for page in [*PAGES, *ROOT.glob("*.md")] for link in links_of(page)]
    assert len(links) > 100
    assert not [(name, target.name, anchor) for name, target, anchor in links
                if not target.exists() or anchor and anchor not in anchors_of(target)]


def test_the_readme_leads_to_every_page():
    assert not set(PAGES) - {target for target, _ in links_of(ROOT / "README.md")}
