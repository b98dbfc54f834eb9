"""The README and the pages under docs/, taken apart."""

import re
from dataclasses import dataclass
from pathlib import Path
from textwrap import dedent

REPOSITORY = Path(__file__).parents[2]
PAGES = [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/*.md"))]
_HEADING_OR_SAMPLE = re.compile(
    r"^#+ (?P<heading>[^\n]+)|^ *```(?P<language>\w*)\n(?P<text>.*?)^ *```", re.M | re.S
)


@dataclass(frozen=True)
class Sample:
    # As a link would name it: `assets#watchers`.
    place: str
    text: str


def _anchor(heading):
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


def anchors(page):
    found = _HEADING_OR_SAMPLE.finditer(page.read_text())
    return {_anchor(each["heading"]) for each in found if each["heading"]}


def samples(*languages):
    found = []
    for page in PAGES:
        for each in _HEADING_OR_SAMPLE.finditer(page.read_text()):
            if each["heading"]:
                place = f"{page.stem}#{_anchor(each['heading'])}"
            elif each["language"] in languages:
                found.append(Sample(place, dedent(each["text"])))
    return found


def python_at(place):
    return [sample.text for sample in samples("python") if sample.place == place]


def table_under(page, heading):
    """The cells of the first table, without its head."""
    section = (REPOSITORY / page).read_text().partition(f"# {heading}\n")[2]
    rows = re.search(r"(^\|.*\n)+", section, re.M)[0].splitlines()[2:]
    return [[cell.strip() for cell in row.split("|")[1:-1]] for row in rows]
