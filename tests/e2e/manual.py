"""Reads the manual's Markdown: its pages, their blocks of code, their links and their headings."""

import re
from pathlib import Path
from typing import NamedTuple

from harness import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
GUIDES = ROOT / "docs" / "guides"
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


class Block(NamedTuple):
    language: str
    text: str


class Step(NamedTuple):
    """One call as each shell writes it, and what the page says that curl prints."""

    sh: str
    powershell: str
    output: str


def blocks(page: Path) -> list[Block]:
    return [Block(*found) for found in FENCE.findall(page.read_text(encoding="utf-8"))]


def prose(page: Path) -> str:
    return FENCE.sub("", page.read_text(encoding="utf-8"))


def steps(guide: Path) -> list[Step]:
    found = [*blocks(guide), Block("", ""), Block("", "")]
    result = []
    for first, second, third in zip(found, found[1:], found[2:]):
        if first.language == "sh":
            assert second.language == "powershell", f"{guide.name} has no PowerShell beside {first.text}"
            result.append(Step(first.text, second.text, third.text if third.language == "text" else ""))
    return result


def links(page: Path) -> list[str]:
    """Those that stay within the project."""
    return [target for target in re.findall(r'(?:\]\(|src=")([^)"\s]+)', prose(page)) if "://" not in target]


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.+)$", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
