"""Results as text for a terminal."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from ppl_lang.analysis.wording import verdict
from ppl_lang.data.names import listed

type Result = dict[str, Any]

_SENSITIVE = {
    "calibration": "Calibrations",
    "prior": "Priors and fixed parameters",
    "meaning": "Meanings",
    "character": "Characters",
    "weight": "The likelihood as a whole",
}


def aligned(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def central(points: list[float] | None) -> str:
    """The 2.5%, 50% and 97.5% points of an age, if it has them."""
    return "{1:.0f} ({0:.0f}–{2:.0f})".format(*points) if points else ""


def loglik(result: Result) -> str:
    pairs = zip(result["characters"], result["per_character"], strict=True)
    if impossible := [label for label, value in pairs if value is None]:
        return f"log-likelihood -inf: impossible characters {', '.join(impossible)}"
    return (
        f"log-likelihood {result['log_likelihood']:.10f} ({len(result['characters'])} characters)"
    )


def ancestors(result: Result) -> str:
    """The JSON has the unlikely states too."""
    states = defaultdict(list)
    for each in sorted(result["states"], key=lambda each: -each["probability"]):
        if each["probability"] > 0.05:
            states[each["character"]].append("{state} {probability:.0%}".format(**each))
    order = dict.fromkeys(each["character"] for each in result["states"])
    return "\n".join([
        f"The common ancestor of {listed(result['taxa'])}, which are a clade with probability "
        f"{result['clade_probability']:.2f}. States above 5%:",
        *(f"{name}: {', '.join(states[name])}" for name in order if name in states),
    ])  # fmt: skip


def sensitivity(result: Result) -> str:
    """The largest effects of each kind. The JSON has them all."""
    mean, sd = (
        f"{result[x]:.0f} years" if result["unit"] else f"{result[x]:.4g}" for x in ("mean", "sd")
    )
    lines = [
        f"Over {result['draws']} of the draws, {result['target']} has a mean of {mean} and a "
        f"standard deviation of {sd}.",
        "Each effect on that mean is a straight line's forecast, ± its Monte Carlo error.",
    ]
    groups = defaultdict(list)
    for each in result["derivatives"]:
        unit, bracket, _ = each["name"].partition("[")
        groups[unit if each["kind"] == "weight" and bracket else each["kind"]].append(each)
    for kind in filter(groups.__contains__, _SENSITIVE):
        lines += ["", f"{_SENSITIVE[kind]} ({len(groups[kind])})"]
        lines += [f"  {each['sentence']}" for each in groups[kind][:8]]
    lines += [""] * bool(result["what_if"])
    for each in result["what_if"]:
        answer = "the draws cannot tell, so fit again with that change"
        if each["trusted"]:
            answer = "{mean:.5g} ± {error:.2g} (95% HPD {hpd95[0]:.5g} to {hpd95[1]:.5g})"
        lines.append(f"If {each['change']}: {answer.format(**each)}.")
    return "\n".join(lines)


def summary(result: Result) -> str:
    title, ending = _of_best_tree(result) if result["method"] == "map" else _of_chains(result)
    return "\n".join([
        title,
        *_majority_tree(result),
        "",
        *_table(result),
        "",
        *_borrowing(result),
        _headline(result),
        ending,
        *(f"Problem: {problem}" for problem in result["problems"]),
    ])  # fmt: skip


def _of_chains(result: Result) -> tuple[str, str]:
    ages = ", and its mean age in the trees that have it" * (result["age_unit"] != "none")
    return (
        f"Majority-rule tree, with each clade's support{ages}:",
        "{} ({chains} chain(s) of {draws} draws, {wall_seconds:.0f} s).".format(
            verdict(result), **result
        ),
    )


def _of_best_tree(result: Result) -> tuple[str, str]:
    return (
        "The best tree found. This method gives no support for its clades:",
        f"{verdict(result)} ({result['wall_seconds']:.0f} s). Means and intervals are from a "
        "Laplace approximation on this one tree.",
    )


def _headline(result: Result) -> str:
    if result["age_unit"] == "none":
        return f"The tree is unrooted, drawn from {result['taxa'][0]}, and has no dates."
    if result["age_unit"] != "years":
        return "Years cannot be known: ages are relative, with the root at 1."
    headline = "Root age: {mean:.0f} years before present (95% HPD {hpd95[0]:.0f}–{hpd95[1]:.0f})"
    return headline.format(**result["parameters"]["root_age"])


def _borrowing(result: Result) -> Iterator[str]:
    """What is more likely than not. The JSON has the rest."""
    if "contacts" not in result:
        return
    contacts = [each for each in result["contacts"] if each["probability"] > 0.1]
    yield "Contacts above 10%:" if contacts else "No contact is above 10%."
    for each in contacts:
        ends = " with ".join(f"({', '.join(each[end])})" for end in "ab")
        yield f"  {each['probability']:4.0%}  {ends}, about {each['loans']:.0f} loans"
    for kind in "homoplastic", "borrowed", "outlier":
        names = [each["name"] for each in result["characters"] if each[kind] > 0.5]
        yield f"Likely {kind}: {listed(names, 30) or 'none'}."
    yield ""


def _table(result: Result) -> Iterator[str]:
    """Parameters for each language or meaning are left to the JSON."""
    sizes = Counter(name.partition("[")[0] for name in result["parameters"])
    shown = {
        n: x
        for n, x in result["parameters"].items()
        if n.partition("[")[2][:-1] not in result["taxa"] and sizes[n.partition("[")[0]] < 10
    }
    row = f"{{:<{max(map(len, shown))}}} {{:>10}} {{:>9}} {{:>24}} {{:>6}} {{:>6}}".format
    is_map = result["method"] == "map"
    last = ("best", "") if is_map else ("ESS", "R-hat")
    yield row("parameter", "mean", "sd", "95% HPD", *last).rstrip()
    for name, each in shown.items():
        cells = [f"{each['sd']:.4g}", "{:.5g} to {:.5g}".format(*each["hpd95"])]
        if not each["sd"]:
            cells = ["held" if is_map else "fixed", "", "", ""]
        elif is_map:
            cells += [f"{each['mode']:.5g}", ""]
        else:
            r_hat = "none" if each["r_hat"] is None else f"{each['r_hat']:.3f}"
            cells += [f"{each['ess']:.0f}", r_hat]
        yield row(name, f"{each['mean']:.5g}", *cells).rstrip()


def _majority_tree(result: Result) -> Iterator[str]:
    """Clades in more than half the trees nest, so each hangs from the next larger one."""
    majority = [clade for clade in result["clades"] if clade["probability"] > 0.5]
    age = {"years": ", {:.0f}", "none": ""}.get(result["age_unit"], ", {:.3f}").format
    root = result["parameters"].get("root_age")
    labels = ["root" + age(root["mean"]) if root else "┐"]
    smallest = dict.fromkeys(result["taxa"], 0)
    below = defaultdict(list)
    for clade in sorted(majority, key=lambda clade: -len(clade["taxa"])):
        below[smallest[clade["taxa"][0]]].append(len(labels))
        smallest |= dict.fromkeys(clade["taxa"], len(labels))
        support = f"{clade['probability']:.0%}" * (result["method"] != "map")
        labels.append((support + age(clade.get("age"))).removeprefix(", ") or "┐")
    for name, parent in smallest.items():
        below[parent].append(len(labels))
        labels.append(name)

    pending = [(0, "", "")]
    while pending:
        node, lead, indent = pending.pop()
        yield lead + labels[node]
        for rank, child in enumerate(below[node]):
            fork, rail = ("├─ ", "│  ") if rank else ("└─ ", "   ")
            pending.append((child, indent + fork, indent + rail))
