"""What the terminal, the report and a notebook all say of a run."""

from typing import Any


def verdict(summary: dict[str, Any]) -> str:
    """With no final stop."""
    if not summary["converged"]:
        return "NOT CONVERGED: do not rely on these figures"
    return "The optimiser converged" if summary.get("method") == "map" else "Converged"
