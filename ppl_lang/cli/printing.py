"""Results as text for a terminal."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

type Result = dict[str, Any]


def loglik(result: Result) -> str:
    pairs = zip(result["characters"], result["per_character"], strict=True)
    if impossible := [label for label, value in pairs if value is None]:
        return f"log-likelihood -inf: impossible characters {', '.join(impossible)}"
    return (
        f"log-likelihood {result['log_likelihood']:.10f} ({len(result['characters'])} characters)"
    )


def summary(result: Result) -> str:
    in_years = result["age_unit"] == "years"
    age = "{:.0f}".format if in_years else "{:.3f}".format
    root = result["parameters"]["root_age"]
    low, high = root["hpd95"]
    headline = (
        f"Root age: {age(root['mean'])} years before present (95% HPD {age(low)}–{age(high)})"
    )
    verdict = (
        "Converged" if result["converged"] else "NOT CONVERGED, so do not rely on these figures"
    )
    return "\n".join([
        "Majority-rule tree, with each clade's support and mean age:",
        *_majority_tree(result, age),
        "",
        *_table(result["parameters"]),
        "",
        headline if in_years else "Years cannot be known: ages are relative, with the root at 1.",
        "{} ({chains} chain(s) of {draws} draws, {wall_seconds:.0f} s).".format(verdict, **result),
        *(f"Problem: {problem}" for problem in result["problems"]),
    ])  # fmt: skip


def _table(parameters: dict[str, Result]) -> Iterator[str]:
    """Per-language parameters are left to the JSON."""
    row = "{:<22} {:>10} {:>9} {:>24} {:>6} {:>6}".format
    yield row("parameter", "mean", "sd", "95% HPD", "ESS", "R-hat")
    for name, each in parameters.items():
        if "[" in name:
            continue
        if each["ess"] is None:
            yield row(name, f"{each['mean']:.5g}", "fixed", "", "", "").rstrip()
        else:
            interval = "{:.5g} to {:.5g}".format(*each["hpd95"])
            r_hat = "none" if each["r_hat"] is None else f"{each['r_hat']:.3f}"
            yield row(
                name,
                f"{each['mean']:.5g}",
                f"{each['sd']:.3g}",
                interval,
                f"{each['ess']:.0f}",
                r_hat,
            )


def _majority_tree(result: Result, age: Callable[[float], str]) -> Iterator[str]:
    """Clades in more than half the trees nest, so each hangs from the next larger one."""
    majority = [clade for clade in result["clades"] if clade["probability"] > 0.5]
    labels = [f"root, {age(result['parameters']['root_age']['mean'])}"]
    smallest = dict.fromkeys(result["taxa"], 0)
    below = defaultdict(list)
    for clade in sorted(majority, key=lambda clade: -len(clade["taxa"])):
        below[smallest[clade["taxa"][0]]].append(len(labels))
        smallest |= dict.fromkeys(clade["taxa"], len(labels))
        labels.append(f"{clade['probability']:.0%}, {age(clade['age'])}")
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
