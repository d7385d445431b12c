"""The page, in a browser and out of one, and its figures. They are in one file to share one fit."""

import io
import json
import re
import sys
from dataclasses import asdict
from html import unescape
from unittest.mock import patch

import matplotlib as mpl
import pytest
from matplotlib._pylab_helpers import Gcf
from report import made_up
from report.made_up import CALIBRATION, CHARACTER, NAMES
from scipy import stats

import ppl_lang
from ppl_lang import InputError, figures
from ppl_lang.cli import main
from ppl_lang.data import Calibration
from ppl_lang.figures.results import Results

# Pairs of labels that overlap, and labels that leave their figure or are too small to read.
FAULTS = """() => [...document.querySelectorAll('svg')].flatMap(svg => {
    const frame = svg.getBoundingClientRect(), faults = [];
    const labels = [...svg.querySelectorAll('text')].map(x => [x, x.getBoundingClientRect()]);
    labels.forEach(([text, a], k) => {
        if (a.left < frame.left - 1 || a.right > frame.right + 1 || a.top < frame.top - 1
            || a.bottom > frame.bottom + 1) faults.push(['cut off', text.textContent]);
        if (parseFloat(getComputedStyle(text).fontSize) < 6)
            faults.push(['small', text.textContent]);
        for (const [other, b] of labels.slice(k + 1))
            if (Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1
                && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 1)
                faults.push([text.textContent, other.textContent]);
    });
    return faults;
})"""
TIPS = "[id^=language-] text"


@pytest.fixture
def visit(browser):
    """Opens a page, and at the end checks that it asked for nothing and raised nothing."""
    page, events = browser.new_page(viewport={"width": 1000, "height": 800}), []

    def visit(path):
        page.on("request", lambda each: each.url == path.as_uri() or events.append(each.url))
        page.on("console", lambda each: events.append(each.text))
        page.on("dialog", lambda each: (events.append(each.message), each.dismiss()))
        page.goto(path.as_uri())
        return page

    yield visit
    page.close()
    assert events == []


def words(run, tmp_path):
    text = ppl_lang.report(run, tmp_path / "page.html").read_text(encoding="utf-8")
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", text.partition("</style>")[2])).split())


def test_hostile_names_stay_text_and_nothing_overlaps(visit, checked):
    page = visit(checked / "report.html")
    assert page.locator("script, img, b, i, iframe").count() == 0
    tips = page.locator(TIPS).all_text_contents()
    assert set(NAMES) - set(tips) == {NAMES[3]}
    assert any(re.fullmatch("Very long.*….*name", tip) for tip in tips)
    assert {*NAMES, CALIBRATION, CHARACTER} <= set(
        map(str.strip, page.locator("td").all_text_contents())
    )
    assert page.evaluate(FAULTS) == []
    assert page.evaluate("document.documentElement.scrollWidth") == 1000
    sections = page.eval_on_selector_all("section", "all => all.map(x => '#' + x.id)")
    assert page.eval_on_selector_all("nav a", "all => all.map(x => x.hash)") == sections[1:]
    assert len(sections) == 9


def test_424_languages_are_legible_and_every_figure_fits_a_printed_page(visit, fitted, tmp_path):
    run = made_up.run(fitted, 424, contacts=True)
    path = ppl_lang.report(run, tmp_path / "page.html")
    assert path.stat().st_size < 3e6
    page = visit(path)
    assert sorted(page.locator(TIPS).all_text_contents()) == sorted(run.summary["taxa"])
    assert page.evaluate(FAULTS) == []
    shapes = "all => all.map(x => x.viewBox.baseVal.height / x.viewBox.baseVal.width)"
    # The text of a Letter page is 190 by 251 mm.
    assert max(page.eval_on_selector_all("svg", shapes)) < 251 / 190


def test_the_verdict_and_the_root_come_first_and_every_setting_last(fitted, tmp_path):
    text, root = words(fitted, tmp_path), fitted.summary["parameters"]["root_age"]
    headline = (
        "Root age: {mean:,.0f} years before present (95% HPD {hpd95[0]:,.0f}–{hpd95[1]:,.0f})"
    )
    assert text.index("NOT CONVERGED") < text.index(headline.format(**root)) < 200
    assert all(" ".join(problem.split()) in text for problem in fitted.summary["problems"])
    methods = text.rpartition("Methods")[2]
    assert all(f" {name} " in methods for name in fitted.record["options"])
    assert "death_rate ~ LogUniform(low=1e-07, high=0.1)" in methods
    assert "Catastrophes were not allowed" in methods
    assert "What the result depends on" not in text


def test_the_command_writes_the_page_that_the_fit_wrote_in_any_style(fitted, copy, capsys):
    (copy / "report.html").unlink()
    with (
        patch.object(sys, "argv", ["ppl-lang", "report", str(copy), "--json"]),
        mpl.rc_context({"text.usetex": True, "lines.linewidth": 9}),
        pytest.raises(SystemExit, match="0"),
    ):
        main()
    assert json.loads(capsys.readouterr().out)["report"] == str(copy / "report.html")
    assert (copy / "report.html").read_bytes() == (fitted.folder / "report.html").read_bytes()


def test_later_findings_are_shown_and_the_bad_ones_come_first(checked):
    text = unescape((checked / "report.html").read_text(encoding="utf-8"))
    top, _, rest = text.partition("<nav>")
    assert f"The data contradict these calibrations: {CALIBRATION}." in top
    assert "The check of frequencies" in top
    for shown in "+62 ± 4", "+33 ± 4", "needs a refit", "under 0.003", "over 37", "untestable":
        assert shown in rest


def test_the_stored_prior_is_the_models(fitted):
    prior = fitted.prior()
    rate = prior.sel(parameter="death_rate")
    exact = stats.loguniform(1e-7, 0.1).pdf(rate["value"])
    assert rate["density"].values == pytest.approx(exact)
    run = Results(fitted)
    assert [node.name for node in run.dated_nodes] == [
        CALIBRATION,
        f"parent of {CALIBRATION}",
        "ancient",
    ]
    for place, node in enumerate(run.dated_nodes):
        for ages in prior["dated_age"].values[..., place], run.ages(node):
            assert node.dating.min <= ages.min() < ages.max() <= node.dating.max
    assert prior["root_age"].max() > 14_000


@pytest.mark.filterwarnings("ignore:Glyph", "ignore:Matplotlib currently")
@pytest.mark.parametrize("name", figures.__all__)
def test_each_figure_saves_as_pdf_and_leaves_matplotlib_alone(name, checked):
    before = mpl.rcParams["text.parse_math"]
    getattr(figures, name)(checked).savefig(file := io.BytesIO(), format="pdf")
    assert file.getvalue().startswith(b"%PDF")
    assert mpl.rcParams["text.parse_math"] == before
    assert not Gcf.get_all_fig_managers()


def test_the_drawn_tree_has_the_summarys_ages_and_support(fitted):
    run = made_up.run(fitted, 12, draws=30)
    tree, shown = Results(run).tree, {text.get_text() for text in figures.tree(run).axes[0].texts}
    assert tree.x[-1] == pytest.approx(run.summary["parameters"]["root_age"]["mean"], rel=1e-5)
    majority = [each for each in run.summary["clades"] if 0.5 < each["probability"] < 1]
    assert len(majority) > 5
    for clade in majority:
        assert sorted(tree.members(tree.node_of(clade["taxa"]))) == clade["taxa"]
        assert f"{100 * clade['probability']:.0f}" in shown


@pytest.mark.parametrize(
    ("form", "said", "unsaid"),
    [
        ({"count": 3, "chains": 1, "draws": 1}, ["1 chain of 1 draw", "(one draw)"], ["Traces"]),
        (
            {"chains": 1, "unit": "root age"},
            ["ages are relative", "two halves"],
            ["before present"],
        ),
        (
            {"unit": "none", "contacts": True},
            ["unrooted", "Splits", "lineage a", f"{CHARACTER} lexical 100% 1 (100%) 100% C1"],
            ["before present", "HPD of the age"],
        ),
    ],
)
def test_other_kinds_of_run(form, said, unsaid, fitted, tmp_path):
    text = words(made_up.run(fitted, **{"count": 7} | form), tmp_path)
    assert [each for each in said if each not in text] == []
    assert [each for each in unsaid if each in text] == []


def test_densities_open_ranges_fixed_ages_and_backbones_are_drawn(visit, fitted, tmp_path):
    run = made_up.run(fitted, 30)
    taxa = tuple(run.summary["taxa"])
    calibrations = [
        Calibration("family", taxa, density="normal(6000, 300)"),
        Calibration("backbone 1", taxa[:2], free=taxa[2:4]),
        Calibration("open", taxa[:1], originate_min=10),
        Calibration("fixed", taxa[1:2], 0, 0, 700, 700),
    ]
    run = run._replace(record=run.record | {"calibrations": list(map(asdict, calibrations))})
    assert Results(run).dated_nodes[0].stated == pytest.approx((5412, 6588), abs=1)
    page = visit(ppl_lang.report(run, tmp_path / "page.html"))
    assert page.evaluate(FAULTS) == []
    assert {"family", "parent of open"} <= set(page.locator("#priors text").all_text_contents())


def test_a_laplace_approximation_claims_nothing_of_other_trees(fitted, tmp_path):
    run = fitted._replace(
        summary=fitted.summary | {"method": "map", "converged": True, "problems": []}
    )
    text = words(run, tmp_path)
    assert "A Laplace approximation on one tree. The optimiser converged." in text
    assert not re.search(r"support \d|support age|Uncertainty|Traces|R-hat|chain \d", text)
    with pytest.raises(InputError, match="Laplace"):
        figures.traces(run)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("run.toml", None, "is not a run"),
        ("summary.json", "{}", "is damaged: it has no 'age_unit'"),
        ("summary.tree", "#NEXUS", "summary.tree"),
        ("posterior.nc", None, "posterior.nc is missing"),
        ("posterior.nc", "rubbish", "posterior.nc is damaged"),
        ("prior.nc", "rubbish", "prior.nc is damaged"),
        ("data.json", "[", "cannot be read"),
        ("sensitivity.json", "{", r"sensitivity.json in .* is damaged"),
        ("predictive.json", '{"warnings": [], "checks": [1]}', r"predictive.json in .* is damaged"),
    ],
)
def test_a_damaged_run_is_refused_and_keeps_its_page(name, content, message, copy):
    before = (copy / "report.html").read_bytes()
    (copy / name).unlink() if content is None else (copy / name).write_text(content)
    with pytest.raises(InputError, match=message):
        ppl_lang.report(copy)
    assert (copy / "report.html").read_bytes() == before


def test_the_page_never_takes_the_place_of_another_kind_of_file(fitted, copy):
    with pytest.raises(InputError, match=r"must end in \.html"):
        ppl_lang.report(copy, copy / "summary.json")
    with pytest.raises(InputError, match="no folder"):
        ppl_lang.report(fitted._replace(folder=None))
