"""The methods paragraph, and the tables of every setting."""

from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

from ppl_lang.analysis.convergence import MAX_CLADE_GAP, MAX_R_HAT, MIN_ESS
from ppl_lang.data import Traits
from ppl_lang.data.names import listed
from ppl_lang.figures.results import Results
from ppl_lang.figures.sheet import number
from ppl_lang.fitting.run import TREE_SITE
from ppl_lang.options.commands import SHIPPED, FitOptions
from ppl_lang.page.table import Table, counted
from ppl_lang.studies.study import NOMINAL_ROOT_AGE

_DOLLO = "the stochastic Dollo model of Ryder and Nicholls"
_HOMOPLASY = "the homoplasy model of Warnow, Evans, Ringe and Nakhleh"
MODELS = {
    "dollo": _DOLLO,
    "homoplasy": _HOMOPLASY,
    "ctmc": "a two-state continuous-time Markov model",
    "covarion": "a binary covarion model",
    "pseudo-dollo": "a pseudo-Dollo model",
    "joint": f"{_DOLLO} for the cognates and {_HOMOPLASY} for the other characters",
}
_TREE_PRIORS = {
    "uniform-root-age": "TraitLab's, in which the root's age is near uniform",
    "yule": "a Yule process",
    "birth-death": "a birth-death process",
    "fossilised-birth-death": "a fossilised birth-death process",
}
_MISSING = {
    "model": "modelled, with a chance of being observed for each language",
    "ignore": "summed over",
    "absent": "read as absences",
}
_MECHANISMS = {
    "no-common": "varied freely by edge and character, and were integrated out",
    "rates-across-sites": "were the product of one for the edge and one for the character",
    "explicit": "varied freely by edge and character, and were sampled",
}
_POLYMORPHIC = {"inherit-one": "taken to have inherited one state", "missing": "read as missing"}


def paragraph(run: Results) -> str:
    shipped = _model(run) if run.options["model"] in SHIPPED else _own_model(run)
    return " ".join([*_data(run), *shipped, *_priors(run), *_inference(run)])


def units(run: Results) -> str:
    """What the likelihood saw, such as `334 binary traits`."""
    multistate = len(run.summary.get("characters", []))
    counts = {
        "binary trait": run.summary["traits"] - multistate,
        "multistate character": multistate,
    }
    return " and ".join(counted(count, name) for name, count in counts.items() if count)


def _data(run: Results) -> Iterator[str]:
    options, dataset = run.options, run.run.tables[0]
    source = PurePath(run.run.record["data"]["source"]).name
    family = f"{len(run.summary['taxa'])} languages, from {source}"
    if options["prior_only"]:
        yield f"We took {family}, and ignored their characters, so the results are the prior's."
    else:
        yield f"We analysed {units(run)} of {family}."
    if dataset.excluded:
        yield f"We left out {listed(dataset.excluded, 12)}."
    if options["exclude_meaning"] or options["meaning"] or options["exclude_character"]:
        yield "Meanings and characters were selected as the table of settings says."
    if not isinstance(dataset.coded, Traits):
        coding = ("synonyms", "loans", "uncertain", "unjudged")
        if changed := [f"{x} = {options[x]}" for x in coding if not _is_default(x, options[x])]:
            yield f"Words were coded with {listed(changed)}."


def _own_model(run: Results) -> Iterator[str]:
    yield f"The model was our own, {PurePath(run.options['model']).name}, written in NumPyro."


def _model(run: Results) -> Iterator[str]:
    options, model = run.options, run.options["model"]
    clock = {"none": "no", "strict": "a strict", "relaxed": "a log-normal relaxed"}[
        options["clock"]
    ]
    yield f"We used {MODELS[model]}, with {clock} clock."
    if model in ("dollo", "joint"):
        yield f"Catastrophes were {'not ' * (not options['catastrophes'])}allowed."
    if model == "dollo" and options["meaning_rates"]:
        yield "Each meaning had its own rate."
    is_markov = model in ("ctmc", "covarion", "pseudo-dollo")
    if is_markov and options["gamma_categories"] > 1:
        yield f"Rates varied over {options['gamma_categories']} gamma categories."
    if model != "homoplasy":
        by_meaning = is_markov and options["ascertainment"] == "meaning"
        missing = "ignore" if by_meaning and options["missing"] == "model" else options["missing"]
        yield (
            f"The likelihood was conditioned on each trait being seen in at least "
            f"{options['min_present']} of the languages{', meaning by meaning' * by_meaning}, "
            f"and missing cells were {_MISSING[missing]}."
        )
    if model == "homoplasy":
        contacts = f"up to {options['max_contacts']}" if options["max_contacts"] else "no"
        yield f"Rates {_MECHANISMS[options['mechanism']]}, and we allowed {contacts} contacts."
    if model in ("homoplasy", "joint"):
        yield f"Polymorphic cells were {_POLYMORPHIC[options['polymorphic']]}."
    bound = options.get("max_root_age", float("inf"))
    limit = f", with the root at most {number(bound)} years old" if bound < 1e9 else ""
    prior, weighted = _TREE_PRIORS[options["tree_prior"]], options["uniform_on"].replace("-", " ")
    yield f"The tree prior was {prior}{limit}, and uniform on {weighted}."


def _priors(run: Results) -> Iterator[str]:
    if run.calibrations:
        clades = sum(len(each.taxa) > 1 for each in run.calibrations)
        ages = counted(len(run.dated_nodes), "age")
        yield f"Calibrations imposed {counted(clades, 'clade')} and constrained {ages}."
    if ancestors := [each.ancestor for each in run.calibrations if each.ancestor]:
        yield f"We took {listed(dict.fromkeys(ancestors), 12)} to be directly ancestral."
    if run.dated and not run.in_years:
        yield "Nothing set the clock, so ages are fractions of the root's."
    if priors := [f"{name} ~ {prior}" for name, prior in _declared(run)]:
        yield f"The priors were: {'; '.join(priors)}."
        if not run.in_years:
            yield f"Those on rates are yearly, for a nominal root age of {NOMINAL_ROOT_AGE:,.0f}."
    if fixed := run.options.get("set"):
        yield f"We set {listed((f'{name} = {_text(x)}' for name, x in fixed.items()), 12)}."


def _declared(run: Results) -> list[tuple[str, str]]:
    if "declared" not in run.prior:
        return []
    pairs = zip(run.prior["site"].values, run.prior["declared"].values, strict=True)
    # A shipped model's tree prior has already been put in words.
    return [pair for pair in pairs if pair[0] != TREE_SITE or run.options["model"] not in SHIPPED]


def _inference(run: Results) -> Iterator[str]:
    summary, versions = run.summary, run.run.record["versions"]
    software = "ppl-lang {ppl-lang} (JAX {jax}, NumPyro {numpyro})".format(**versions)
    seed, outcome = run.options["seed"], "were" if summary["converged"] else "were not"
    chains, draws = counted(summary["chains"], "chain"), counted(summary["draws"], "draw")
    if run.laplace:
        yield (
            f"With {software} and seed {seed}, we searched for the best tree and parameters, and "
            f"took {draws} from a Laplace approximation on that one topology. The optimiser "
            f"{'converged' if summary['converged'] else 'did not converge'}."
        )
    else:
        yield (
            f"With {software} and seed {seed}, we ran {chains} of the No-U-Turn sampler with "
            f"Metropolis–Hastings moves on the tree, and kept {draws} of each after warm-up. "
            f"The criteria of convergence {outcome} met: two or more chains, R-hat at most "
            f"{MAX_R_HAT} and an effective sample size of at least {MIN_ESS} for every scalar, "
            f"and clade probabilities within {MAX_CLADE_GAP} between chains and between their "
            "halves. The summary tree has the greatest product of clade probabilities."
        )
    yield "Estimates are means, with 95% highest posterior density (HPD) intervals."


def settings(run: Results) -> list[tuple[str, str, bool]]:
    """Each option, its value, and whether that is the default."""
    return [(name, _text(x), _is_default(name, x)) for name, x in sorted(run.options.items())]


def provenance(run: Results) -> Table:
    record, summary = run.run.record, run.summary
    rows = {"data": record["data"]["source"], "SHA-256 of the data": record["data"]["sha256"]}
    rows["versions"] = ", ".join(f"{name} {x}" for name, x in record["versions"].items())
    rows["time"] = "{wall_seconds:,.0f} s, or {cpu_seconds:,.0f} CPU-seconds".format(**summary)
    return Table([], list(rows.items()))


def _is_default(name: str, value: Any) -> bool:
    """An option that the run resolves for itself has no default to differ from."""
    field = FitOptions.model_fields.get(name)
    return (
        field is None or field.default == value or name in ("uniform_on", "clock", "max_root_age")
    )


def _text(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key}: {_text(x)}" for key, x in value.items()) or "none"
    if isinstance(value, list):
        return ", ".join(map(_text, value)) or "none"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:.12g}" if isinstance(value, float) else str(value)
