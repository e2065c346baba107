"""Builds small runs, and parses their reports."""

import re
from collections import Counter
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pandas as pd

from emorun import run_experiment

SPECIAL_NAMES = ("<b>", "a$_$b", "[/min]", "=1+1", "心拍数", "قلق")


def make_frame(n_subjects=6, classes=("fear", "sadness", "neutral"), features=("HR", "SCL", "RR"), n_sets=2):
    """Return one trial per subject, stimulus set and class. Only the first feature depends on the class."""
    subjects, sets, labels = np.indices((n_subjects, n_sets, len(classes))).reshape(3, -1)
    X = np.random.default_rng(0).normal(size=(len(labels), len(features)))
    X[:, 0] += 1.5 * labels
    design = {"subject": [f"s{code}" for code in subjects], "stimulus_set": sets}
    return pd.DataFrame(
        design | {"emotion": np.array(classes)[labels]} | dict(zip(features, X.T, strict=True))
    )


def run_report(directory, source, **settings):
    """Run an experiment into `directory`, and return its tables and its parsed report."""
    tables = run_experiment(source, output=directory, jobs=1, **settings)
    return tables, Page(directory / "report.html")


def read_methods(directory):
    return (directory / "methods.md").read_text(encoding="utf-8")


def assert_citations_match(methods):
    text, references = methods.split("## References")
    cited = set(re.findall(r"([A-Z]\w+)(?: & \w+| et al\.)?, (\d{4})", text))
    assert cited == set(re.findall(r"^(\w+),.*?\((\d{4})\)", references, re.MULTILINE))


def read_figure_texts(directory):
    """Return the text elements of each figure by name. Parsing fails for invalid XML."""
    return {
        path.stem: [element.text for element in ElementTree.parse(path).findall(".//{*}text")]
        for path in sorted((directory / "figures").glob("*.svg"))
    }


class Page(HTMLParser):
    """The text, tags, attributes and tables of an HTML file."""

    def __init__(self, path):
        super().__init__()
        self.texts, self.tags, self.attributes = [], Counter(), []
        self.tables = {}  # rows by caption
        self._tag = self._caption = None
        self.feed(path.read_text(encoding="utf-8"))

    @property
    def text(self):
        return "\n".join(self.texts)

    def list_values(self, *names):
        return [value for name, value in self.attributes if name in names]

    def find_table(self, caption_start):
        """Return the rows, with the header, of the only table whose caption starts with `caption_start`."""
        (rows,) = (rows for caption, rows in self.tables.items() if caption.startswith(caption_start))
        return rows

    def handle_starttag(self, tag, attributes):
        self._tag = tag
        self.tags[tag] += 1
        self.attributes += attributes
        if tag == "tr":
            self.tables.setdefault(self._caption, []).append([])
        elif tag in ("td", "th"):
            self.tables[self._caption][-1].append("")

    def handle_endtag(self, tag):
        self._tag = None

    def handle_data(self, text):
        if self._tag in ("figcaption", "summary"):
            self._caption = text
        elif self._tag in ("td", "th"):
            self.tables[self._caption][-1][-1] += text
        if self._tag not in ("style", "title") and text.strip():
            self.texts.append(text)
