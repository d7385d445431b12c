"""A published posterior with a mode that only a squeeze reaches often."""

import numpy as np

import ppl_lang


def test_chains_cross_to_the_mode_in_which_ugaritic_branches_first(shared):
    """Its parent is under 4,400 years old, and the root of the main mode is near 4,800.

    About 50 crossings are expected. Without squeezes there are about 5.
    """
    folder = shared / "data" / "semitic-kitchen2009"
    run = ppl_lang.fit(
        folder / "data.nex",
        calibrations=folder / "calibrations.csv",
        catastrophes=False,
        draws=3_000,
        seed=0,
    )
    posterior = run.draws["posterior"]
    parents = posterior["parents"].values
    is_first = parents[..., list(posterior["language"]).index("Ugaritic")] == parents.shape[-1]
    assert np.diff(is_first).sum() > 20
    assert 0.01 < is_first.mean() < 0.2
