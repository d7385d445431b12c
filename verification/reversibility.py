"""The number of traits in a lineage is a reversible process only if ν = κλ/μ."""

import numpy as np
from scipy import linalg, stats

BIRTH, DEATH, RATE, STRENGTH, MOST = 5.0, 1.0, 0.5, 0.2, 60


def imbalance(births):
    """The net flow between pairs of counts at equilibrium, as a share of all flow."""
    counts = np.arange(MOST)
    survive = stats.binom.pmf(counts, counts[:, None], 1 - STRENGTH)
    arrive = stats.poisson.pmf(counts - counts[:, None], births * STRENGTH * BIRTH / DEATH)
    rates = RATE * survive @ arrive + BIRTH * np.eye(MOST, k=1) + np.diag(DEATH * counts[1:], -1)
    np.fill_diagonal(rates, 0)
    equilibrium = np.abs(linalg.null_space((rates - np.diag(rates.sum(axis=1))).T))
    flows = equilibrium * rates
    return np.abs(flows - flows.T).sum() / flows.sum()


if __name__ == "__main__":
    for births in 0.5, 0.9, 1, 1.1, 2:
        print(f"ν = {births} κλ/μ: imbalance {imbalance(births):.1e}")
        assert (imbalance(births) < 1e-12) == (births == 1)
