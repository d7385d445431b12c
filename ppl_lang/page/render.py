"""From a run to the text of its page."""

from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from ppl_lang import figures
from ppl_lang.analysis.convergence import mixing
from ppl_lang.analysis.wording import verdict
from ppl_lang.figures.calibrated_ages import uncertain_nodes
from ppl_lang.figures.results import Results
from ppl_lang.figures.rows import ROWS_ON_A_PAGE
from ppl_lang.figures.sheet import number, span
from ppl_lang.figures.summary_tree import LANGUAGES_ON_A_PAGE
from ppl_lang.page import data_tables, methods, tree_tables
from ppl_lang.page.findings import findings
from ppl_lang.page.svg import in_sheets, inline
from ppl_lang.page.table import Marked, Table, counted

_TEMPLATES = Environment(
    loader=PackageLoader("ppl_lang.page", "."),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters["counted"] = counted
_TEMPLATES.tests["marked"] = lambda cell: isinstance(cell, Marked)


def render(run: Results) -> str:
    later = findings(run)
    effects = later.get("sensitivity", {}).get("effects", {})
    nothing, ignored = Table([], []), run.options["prior_only"]
    single = ("root_age", "tree_cloud", "parameters", "traces", "agreement")
    return _TEMPLATES.get_template("report.html").render(
        run=run,
        **_headlines(run),
        findings=later,
        figures={name: inline(getattr(figures, name), run) for name in single},
        tree=in_sheets(figures.tree, run, len(run.tree.languages), LANGUAGES_ON_A_PAGE),
        ages=in_sheets(figures.calibrations, run, len(uncertain_nodes(run)), ROWS_ON_A_PAGE),
        tables={
            "clades": tree_tables.clades(run),
            "doubts": tree_tables.doubts(run),
            "catastrophes": tree_tables.catastrophes(run),
            "contacts": tree_tables.contacts(run),
            "calibrations": tree_tables.calibrations(run),
            "characters": nothing if ignored else data_tables.characters(run, effects),
            "traits": nothing if ignored else data_tables.traits(run, effects),
            "languages": data_tables.languages(run),
            "parameters": data_tables.parameters(run),
            "provenance": methods.provenance(run),
        },
        methods=methods.paragraph(run),
        settings=methods.settings(run),
    )


def card(title: str, subject: str, sentences: Sequence[str], tables: dict[str, Table]) -> str:
    """A few lines and captioned tables, for a notebook."""
    template = _TEMPLATES.get_template("card.html")
    return template.render(title=title, subject=subject, sentences=sentences, tables=tables)


def _headlines(run: Results) -> dict[str, Any]:
    summary, source = run.summary, PurePath(run.run.record["data"]["source"])
    root = summary["parameters"]["root_age"] if run.in_years else None
    statistics: Any = run.run.draws.children.get("sample_stats", {})
    prior = mixing(run.prior["root_age"]) if "root_age" in run.prior else None
    return {
        **{key: summary[key] for key in ("converged", "problems", "warnings", "chains", "draws")},
        "verdict": verdict(summary),
        # Many a file is called `data`, and its folder says more.
        "title": source.parent.name
        if source.stem == "data" and source.parent.name
        else source.name,
        "subject": f"{len(summary['taxa'])} languages, "
        + ("prior only" if run.options["prior_only"] else methods.units(run)),
        "model": PurePath(run.options["model"]).name,
        "prior_only": run.options["prior_only"],
        "root": root and number(root["mean"]),
        "root_interval": root and "root_age" in run.traces and span(*root["hpd95"]),
        "divergences": int(statistics["diverging"].sum()) if "diverging" in statistics else 0,
        "prior_ess": prior and number(prior.ess, 1),
        "prior_is_rough": bool(prior and prior.r_hat > 1.1),
        "first_language": summary["taxa"][0],
    }
