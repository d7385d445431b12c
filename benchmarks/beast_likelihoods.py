"""The CTMC and covarion likelihoods on fixed trees, beside BEAST 1.10.4's.

apt-get install beast-mcmc
python benchmarks/beast_likelihoods.py ../shared/race semitic indo-european
"""

import runpy
import sys
import tempfile
from pathlib import Path

import ppl_lang

# Where the folder's script starts BEAST's chain.
PARAMETERS = {
    "ctmc": {"change_rate": 2e-5, "frequency": 0.05},
    "covarion": {"change_rate": 2e-5, "frequency": 0.05, "alpha": 0.1, "switching": 0.1},
}


def compare(beast, matrix, model, folder):
    rows = beast["read_matrix"](matrix, False)
    newick = beast["upgma"](rows)
    (folder / "tree.nwk").write_text(newick)
    (folder / "chain.xml").write_text(beast["build_xml"](rows, model, newick, 0, 1))
    beast["run_beast"](folder, model, 1)
    log = (folder / "chain.log").read_text().splitlines()
    names, values = (line.split() for line in log if not line.startswith("#"))
    theirs = float(values[names.index("likelihood")])
    options = {"model": model, "set": PARAMETERS[model], "min_present": 1, "missing": "ignore"}
    ours = ppl_lang.loglik(matrix, folder / "tree.nwk", **options)["log_likelihood"]
    print(f"{matrix.stem} {model}: BEAST {theirs!r}, ours {ours!r} ({ours / theirs - 1:.0e})")


if __name__ == "__main__":
    race = Path(sys.argv[1])
    script = runpy.run_path(str(race / "beast.py"))
    for name in sys.argv[2:]:
        for model in PARAMETERS:
            with tempfile.TemporaryDirectory() as scratch:
                compare(script, race / f"{name}.nex", model, Path(scratch))
