"""The results of checks as text for a terminal."""

from ppl_lang.cli.printing import Result, aligned, central
from ppl_lang.data.names import listed


def cross_validation(result: Result) -> str:
    rows = [["calibration", "of", "stated", "predicted (95%)", "Bayes factor", "p", "verdict"]]
    for each in result["calibrations"]:
        figures = ["", ""]
        if each["p_value"] is not None:
            figures = [_factor(each["bayes_factor"]), _p_value(each["p_value"])]
        lead, tail = each["name"], [*figures, each["verdict"]]
        for age in each["ages"]:
            predicted = central(age["predicted"])
            rows.append([lead, age["node"], age["text"], predicted, *tail])
            lead, tail = "", [""] * 3
    flagged = [each["name"] for each in result["calibrations"] if each["flagged"]]
    ending = [f"Contradicted: {listed(flagged, 20) or 'none'}."]
    if len(flagged) > 1:
        ending.append(f"The worst is {result['worst']}.")
    untested = ("unconverged", "untestable")
    if names := [x["name"] for x in result["calibrations"] if x["verdict"] in untested]:
        ending.append(f"No verdict: {listed(names, 20)}.")
    return "\n".join([*aligned(rows), "", " ".join(ending)])


def root_ranges(result: Result) -> str:
    chance = "{probability:.4f} ± {error:.4f}".format
    rows = [["root age", "posterior", "prior", "Bayes factor against any age"]] + [
        [x["name"], chance(**x["posterior"]), chance(**x["prior"]), _factor(x["bayes_factor"])]
        for x in result["ranges"]
    ]
    pairs = [
        f"Bayes factor for {x['first']} against {x['second']}: {_factor(x['bayes_factor'])}"
        for x in result["comparisons"]
    ]
    return "\n".join([*aligned(rows), *[""] * bool(pairs), *pairs])


def predictive(result: Result) -> str:
    rows = [["check", "p", "verdict", "outside the 95% band"]]
    for each in result["checks"]:
        outside = [
            f"{x if isinstance(x, str) else format(x, '.4g')} ({'high' if y > high else 'low'})"
            for x, y, low, high in zip(
                *map(each.get, ("x", "observed", "low", "high")), strict=True
            )
            if not low <= y <= high
        ]
        where = f"{len(outside)} of {len(each['x'])}{': ' * bool(outside)}{listed(outside, 3)}"
        verdict = "misfit" if each["flagged"] else "no misfit"
        rows.append([each["title"], _p_value(each["p_value"]), verdict, where])
    return "\n".join([*aligned(rows), "", f"From {result['draws']} replicates."])


def comparison(result: Result) -> str:
    rows = [["run", "model", "score", "difference", "untrusted", "doubt"]]
    for rank, each in enumerate(result["runs"]):
        score = "{score:.1f} ± {error:.1f}".format(**each)
        gap = "{difference:.1f} ± {difference_error:.1f}".format(**each) if rank else ""
        untrusted = f"{len(each['untrusted'])} of {len(result['units'])}"
        rows.append([each["run"], each["model"], score, gap, untrusted, f"{each['doubt']:.1f}"])
    verdict = "predicts best" if result["decisive"] else "scores highest, but not decisively"
    ending = f"With one {result['unit']} left out at a time, {result['best']} {verdict}."
    return "\n".join([*aligned(rows), "", ending])


def _factor(factor: Result | None) -> str:
    if factor is None:
        return "unknown"
    value = f"{float(format(factor['value'], '.3g')):g}"
    if factor["bound"]:
        return f"{'below' if factor['bound'] == 'upper' else 'above'} {value}"
    return f"{value} ± {factor['log_error']:.0%}"


def _p_value(value: float) -> str:
    return f"{value:.3f}" if value >= 0.001 else "<0.001"
