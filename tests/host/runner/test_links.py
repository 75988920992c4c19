# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Each link in the Markdown leads to a file, and each anchor to a heading."""

import re

import pytest

from pysupport.environment import CHECKOUT

pytestmark = pytest.mark.host

PAGES = sorted([*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/*.md")])


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    broken = []
    for link in re.findall(r"\]\((?!\w+:)([^)]*)\)", prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    return broken


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_link_is_broken(page):
    assert broken_links(page) == []


def test_the_readme_links_to_every_page():
    linked = set(re.findall(r"\]\(docs/([^)#]+\.md)", prose(CHECKOUT / "README.md")))
    assert linked == {page.name for page in CHECKOUT.glob("docs/*.md")}


def test_a_missing_file_or_heading_is_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# A `b`, c\n```sh\n# comment\n```\n"
        "[1](#a-b-c) [2](page.md#a-b-c) [3](https://example.org) [4](gone.md) [5](#comment)\n"
    )
    assert broken_links(page) == ["gone.md", "#comment"]
