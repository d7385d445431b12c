"""Runs and findings that are made up, so that no test waits for a sampler."""

import numpy as np
import xarray as xr

from ppl_lang.analysis.borrowing import character_answers
from ppl_lang.analysis.clades import Clades
from ppl_lang.analysis.posterior import to_datatree
from ppl_lang.analysis.summaries import summarise
from ppl_lang.analysis.summary_tree import summary_newick
from ppl_lang.data import Characters, Dataset, Traits
from ppl_lang.data.characters import Character

NAMES = (
    "<script>alert(1)</script>",
    r"$\frac{a$ & \nope",
    "日本語 العربية हिन्दी",
    "Very long " * 30 + "name",
    """x"><path d="1.23456" 'y';""",
    "{{ 7 * 7 }}</text></svg>",
)
CALIBRATION = "<b>$x^$</b>"
CHARACTER = "<img src=x onerror=alert(2)>"


def run(like, count, chains=2, draws=10, unit="years", contacts=False):
    """Two random topologies take turns, with jittered ages. The record is that of `like`."""
    rng, shape = np.random.default_rng(count), (chains, draws)
    languages = [f"Language_{k}_{'gy' * (k % 9)}" for k in range(count)]
    topologies = np.array([_topology(count, rng) for _ in range(2)])
    steps = rng.uniform(0.5, 1.5, (*shape, count - 1)).cumsum(axis=-1) * 6000 / count
    values = {
        "parents": topologies[(rng.random(shape) < 0.3).astype(int)],
        "ages": np.concatenate([np.zeros((*shape, count)), steps], axis=-1),
        "root_age": steps[..., -1],
        "effective_lengths": rng.uniform(50, 500, (*shape, 2 * count - 2)),
        "catastrophes": rng.poisson(0.3, (*shape, 2 * count - 2)),
        "diverging": np.zeros(shape, bool),
        "n_steps": np.ones(shape),
    } | {name: rng.normal(-900, 5, shape) for name in ("log_posterior", "log_likelihood")}
    axes = {"edge": {"effective_lengths": -1, "catastrophes": -1}}
    coded = Traits.of(languages, rng.random((count, 30)) < 0.8).registered(2)
    if contacts:
        cells = [(str(k % 2),) for k in range(count)]
        coded = Characters.build(languages, [Character(CHARACTER, "lexical", cells)])
        lent = {"contact_edge_a": [0], "contact_edge_b": [count - 1], "contact_ages": [50.0]}
        lent |= {"contact_strengths": [[0.8, 0.15, 0.05]], "borrowed": [[1]], "contact_count": 1}
        lent |= {"homoplastic_state": [1], "outlier": [False]}
        values |= {name: np.broadcast_to(x, shape + np.shape(x)) for name, x in lent.items()}
        axes["contact"] = {name: 2 for name in lent if name.startswith(("contact_", "borrowed"))}
        axes["character"] = dict.fromkeys(["borrowed", "homoplastic_state", "outlier"], -1)
    stored = to_datatree(values, axes, {"language": languages}, [], unit)
    posterior = stored["posterior"].to_dataset()
    clades = Clades(posterior)
    summary = like.summary | summarise(posterior, clades) | {"age_unit": unit, "taxa": languages}
    summary |= {"chains": chains, "draws": draws, "traits": coded.shape[1]}
    summary |= character_answers(posterior, coded) if contacts else {}
    return like._replace(
        draws=stored,
        summary=summary,
        newick=summary_newick(posterior, clades),
        record=like.record | {"calibrations": []},
        tables=[Dataset(coded)],
        prior=xr.Dataset,
        folder=None,
    )


def _topology(count, rng):
    parents, waiting = np.zeros(2 * count - 2, int), list(range(count))
    for node in range(count, 2 * count - 1):
        parents[[waiting.pop(rng.integers(len(waiting))) for _ in range(2)]] = node
        waiting.append(node)
    return parents


def derivative(name, kind, step, effect):
    return {
        "name": name,
        "kind": kind,
        "value": 1.0,
        "derivative": effect / step,
        "error": 4 / abs(step),
        "step": step,
        "effect": effect,
        "effect_error": 4.0,
        "sentence": f"Changing {name} moves the root by {effect} years.",
    }


def factor(value, bound=None):
    return {"value": value, "bound": bound, "log_error": None if bound else 0.1}


def fold(name, verdict, stated, predicted):
    age = {"node": "clade", "text": "", "stated": stated, "predicted": predicted}
    return {
        "name": name,
        "verdict": verdict,
        "flagged": verdict == "contradicted",
        "ages": [age],
        "bayes_factor": predicted and factor(0.003, "upper"),
        "root_age": predicted and [4000.0, 5100.0, 7000.0],
        "problems": [] if predicted else ["Nothing else sets the clock."],
    }


def curve(name, x, flagged):
    median = [40.0 + 7 * k for k in range(len(x))]
    return {
        "name": name,
        "data": "traits",
        "title": f"The check of {name}",
        "x_label": "languages",
        "y_label": "traits",
        "x": x,
        "observed": [each + 25 * (k == 1) for k, each in enumerate(median)],
        "median": median,
        "low": [each - 9 for each in median],
        "high": [each + 9 for each in median],
        "p_value": 0.004 if flagged else 0.4,
        "flagged": flagged,
    }


def findings(languages, name, character):
    """`name` is that of a calibration and of a meaning."""
    chance = {"probability": 0.2, "error": 0.01}
    weights = [derivative(f"character[{k}x]", "weight", -1, 9 - k % 17) for k in range(2000)]
    untrusted = dict.fromkeys(["mean", "error", "hpd95"]) | {"pareto_k": 1.3, "trusted": False}
    trusted = {"mean": 5321.0, "error": 21.0, "hpd95": [4400.0, 6300.0], "pareto_k": 0.2}
    results = {
        "sensitivity": {
            "target": "root_age",
            "unit": "years",
            "mean": 5200.0,
            "sd": 480.0,
            "draws": 500,
            "derivatives": [
                derivative(f"{name}.max", "calibration", 100, 62.0),
                derivative(f"meaning[{name}]", "weight", -1, -48.0),
                derivative(f"character[{character}]", "weight", -1, 33.0),
                derivative("catastrophe_rate.rate", "prior", 500, -21.0),
                derivative("prior", "weight", 0.1, 12.0),
                *weights,
            ],
            "what_if": [
                {"change": f"{name}.max=3000", "trusted": True} | trusted,
                {"change": "max_root_age=4000"} | untrusted,
            ],
        },
        "cross_validation": {
            "worst": name,
            "calibrations": [
                fold(name, "contradicted", [900.0, 1100.0], [1800.0, 2300.0, 2900.0]),
                fold("open", "consistent", [2000.0, None], [1800.0, 2300.0, 2900.0]),
                fold("lonely", "untestable", [900.0, 900.0], None),
            ],
        },
        "root_ranges": {
            "ranges": [
                {"name": x, "posterior": chance, "prior": chance, "bayes_factor": bayes}
                for x, bayes in [("6000-6500", factor(4.2)), ("8000-9000", None)]
            ],
            "comparisons": [
                {"first": "6000-6500", "second": "8000-9000", "bayes_factor": factor(37, "lower")}
            ],
        },
        "predictive": {
            "draws": 200,
            "checks": [
                curve("frequencies", [2, 3, 4], True),
                curve("per_language", languages, False),
            ],
        },
    }
    return {key: each | {"warnings": [f"A warning of {key}."]} for key, each in results.items()}
