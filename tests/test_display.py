"""What a notebook shows of data, trees and runs."""

import re
import sys
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from IPython.core.formatters import DisplayFormatter
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output
from report import made_up
from report.made_up import CALIBRATION, CHARACTER, NAMES
from rich.console import Console

import ppl_lang
from ppl_lang import examples, figures
from ppl_lang.data import Calibration, Character, Characters, Dataset, Traits
from ppl_lang.data.newick import NewickTree, parse_newick
from ppl_lang.examples.simulate import write_contact, write_example
from ppl_lang.fitting.progress_bar import progress_bar

OWN_TAGS = {"div", "p", "strong", "em", "ul", "li", "mark", "details", "summary"}
OWN_TAGS |= {"table", "thead", "tr", "th", "td"}
SVG = "{http://www.w3.org/2000/svg}"


def shown(thing, kind):
    return DisplayFormatter().format(thing)[0][kind]


class Card(HTMLParser):
    def __init__(self, thing):
        super().__init__()
        self.tags, self.texts, self.rows, self._in_cell = set(), [], [], False
        self.feed(shown(thing, "text/html"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.rows += [[]] * (tag == "tr")
        self._in_cell = tag in ("td", "th")

    def handle_data(self, data):
        if text := data.strip():
            self.texts.append(text)
            if self._in_cell:
                self.rows[-1].append(text)


def picture(thing):
    return ElementTree.fromstring(shown(thing, "image/svg+xml"))


def labels(thing):
    return [each.text for each in picture(thing).iter(f"{SVG}text")]


def test_traits_show_their_size_and_only_a_corner():
    card = Card(Traits.of([f"L{k}" for k in range(300)], [[1, 0, -1] * 2000] * 300))
    assert card.texts[0] == "300 languages by 6,000 binary traits"
    assert card.rows[1] == ["L0", *"10?10?10"]
    assert len(card.rows) == 13


def test_the_text_in_data_stays_text():
    cells = [("<u>", "b"), (), *[("b",)] * 4]
    coded = Characters.build(NAMES, [Character(x, "lexical", cells) for x in (CHARACTER, "#2")])
    dates = (Calibration(CALIBRATION, NAMES[:1], 900, 1100),)
    card = Card(Dataset(coded, dates, ("<hr> was dropped.",), "/home/me/<i>.nex"))
    assert card.tags <= OWN_TAGS
    assert card.texts[0] == "<i>.nex"
    assert "<hr> was dropped." in card.texts
    assert card.rows[0] == ["language", CHARACTER, "#2"]
    assert card.rows[1:3] == [[NAMES[0], "b/<u>", "b/<u>"], [NAMES[1], "?", "?"]]
    assert tuple(row[0] for row in card.rows[1:7]) == NAMES
    assert card.rows[-1] == [CALIBRATION, NAMES[0], "900 to 1100"]


def test_the_names_in_a_tree_stay_text():
    names = [name for name in NAMES if len(name) < 40]
    count = len(names)
    star = NewickTree([count] * count + [-1], [*names, ""], [None] * (count + 1), [])
    assert labels(star) == names


def test_a_tree_with_lengths_is_to_scale():
    tree = parse_newick("(C:500,(A:1000,B:1000):3000);")
    paths = (each.get("d").split() for each in picture(tree).iter(f"{SVG}path"))
    lines = [[float(x) for x in (*d[1:3], *d[4:])] for d in paths if len(d) == 6]
    # The branches are the first level lines.
    spans = [right - left for left, y, right, y_too in lines if y == y_too][:4]
    assert [x / spans[0] for x in spans] == pytest.approx([1, 2, 2, 6], abs=0.01)
    assert labels(tree)[-3:] == ["C", "A", "B"]


def test_a_reconstruction_says_that_it_has_no_root():
    result = ppl_lang.reconstruct(examples.CHARACTERS)
    *names, caption = labels(result)
    assert sorted(names) == sorted(result.languages)
    assert caption == f"Unrooted, with {len(result.conflicts)} characters in conflict."


def run(converged, **options):
    summary = {"problems": ["<hr> is slow."], "warnings": []}
    record = {"options": {"model": "/home/me/<i>.py:f", "prior_only": False}}
    made = made_up.run(ppl_lang.Run(None, summary, "", record, [], None, None), 6, **options)
    return made._replace(summary=made.summary | summary | {"converged": converged})


def test_a_run_gives_its_verdict_before_its_date():
    good, bad = run(True), run(False)
    assert Card(good).texts[0] == "Converged."
    assert Card(bad).texts[0].startswith("NOT CONVERGED")
    assert f"{good.summary['parameters']['root_age']['mean']:,.0f} (" in Card(good).texts[2]
    assert shown(bad, "text/plain") == "<Run of <i>.py:f on 6 languages: NOT CONVERGED>"


def test_an_undated_run_has_contacts_and_no_date_and_its_text_stays_text():
    card = Card(run(True, unit="none", contacts=True))
    assert card.tags <= OWN_TAGS
    assert {"<hr> is slow.", CHARACTER, "C1"} <= set(card.texts)
    assert not re.search("Root age|/home", " ".join(card.texts))


def test_the_bundled_trees_and_characters_are_what_the_script_writes(tmp_path):
    write_example(tmp_path)
    write_contact(tmp_path)
    for path in examples.COGNATES_TREE, examples.CHARACTERS, examples.CHARACTERS_TREE:
        assert (tmp_path / path.name).read_text() == path.read_text()


def test_a_figure_is_a_picture_without_pyplot():
    data, metadata = DisplayFormatter().format(figures.tree(run(True)))
    assert data["image/png"].startswith(b"\x89PNG")
    assert int.from_bytes(data["image/png"][16:20]) // 2 == metadata["image/png"]["width"]


def test_a_notebook_has_one_bar_and_needs_no_widgets(monkeypatch, tmp_path):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    monkeypatch.setitem(sys.modules, "ipywidgets", None)
    InteractiveShell.instance()
    try:
        with capture_output() as seen, progress_bar(Console(force_jupyter=True)) as show:
            show("half way", 0.5)
    finally:
        InteractiveShell.clear_instance()
    first, second, last = seen.outputs
    assert "compiling" in first.data["text/html"] and "half way" in second.data["text/html"]
    assert (second.update, last.update, last.data) == (True, True, {"text/plain": ""})
