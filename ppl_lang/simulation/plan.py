"""From the options of `simulate` to a model that is ready to be drawn from."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ppl_lang.data import Calibration, Dataset, InputError
from ppl_lang.data.errors import located
from ppl_lang.data.files import check_size
from ppl_lang.data.names import listed
from ppl_lang.data.newick import leaves, read_tree
from ppl_lang.inference import Target
from ppl_lang.options.commands import NOT_FOR_SIMULATE, SHIPPED, SimulateOptions
from ppl_lang.simulation import settings
from ppl_lang.studies.events import catastrophe_counts
from ppl_lang.studies.model_choice import choose, coding_of, function_of, with_own_model_loaded
from ppl_lang.studies.reopen import reopen
from ppl_lang.studies.study import NOMINAL_ROOT_AGE
from ppl_lang.trees import Constraints, Tree
from ppl_lang.trees.newick import from_newick

_WITH_A_RUN = {
    *("run", "model", "seed", "missing_by", "clades"),
    *("borrowing", "borrowing_depth", "catastrophe_births"),
    *("replicates", "workers", "scheduler"),
}


class Plan(NamedTuple):
    target: Target
    tree: Tree | None  # or else it is drawn
    root_age: float | None
    ancient: int
    values: dict[str, Any]  # of sites that are neither fixed nor drawn
    shown: Any  # each language's observed fraction, where the model has none
    calibrations: tuple[Calibration, ...]


def plan_simulation(asked: SimulateOptions, rng: np.random.Generator) -> Plan:
    given = asked.model_fields_set
    if asked.run:
        if unused := sorted(given - _WITH_A_RUN):
            raise InputError(f"A run decides the rest of a simulation, so drop {listed(unused)}.")
        study, points = reopen(asked.run, asked.model if "model" in given else None)
        draw = rng.integers(len(points.tree.ages))
        point = points.draw(draw)
        calibrations = study.dataset.calibrations
        return Plan(study.target, point.tree, None, 0, point.values, 1.0, calibrations)
    if unused := sorted(given & NOT_FOR_SIMULATE):
        raise InputError(f"simulate reads no data, so drop {listed(unused)}.")

    tree = None
    annotations: list[dict[str, str]] = []
    if asked.tree:
        newick = read_tree(asked.tree)
        languages = tuple(newick.labels[leaf] for leaf in leaves(newick))
        with located(asked.tree):
            tree, annotations = from_newick(newick, languages)
        if "languages" in given and asked.languages != len(languages):
            raise InputError(f"The tree has {len(languages)} languages, not {asked.languages}.")
    else:
        languages = tuple(f"L{number + 1}" for number in range(asked.languages))
    if asked.ancient >= len(languages):
        raise InputError("One language at least must not be ancient.")

    asked = with_own_model_loaded(asked)
    # Trees that are uniform on topologies are far more lopsided than real ones.
    is_realistic = not asked.from_prior
    changes: dict[str, Any] = {}
    if is_realistic and asked.model in SHIPPED and "tree_prior" not in given:
        changes["tree_prior"] = "yule"
    dataset, changes["structure"] = _blank(asked, languages)
    model, data, _, moves = choose(dataset, asked.model_copy(update=changes))
    bound = partial(model, data, Constraints(languages))
    free = Target(bound, moves=moves)

    fixed: dict[str, Any] = dict(asked.set)
    root_age = NOMINAL_ROOT_AGE if asked.is_undated else None
    root_age = fixed.pop("root_age", settings.ROOT_AGE if is_realistic else root_age)
    if "root_age" in asked.set and (tree or not isinstance(root_age, float) or root_age <= 0):
        raise InputError("root_age must be a positive number of years, and not given with a tree.")
    shown = settings.REALISTIC["observed_fraction"] if is_realistic else 1.0
    if "observed_fraction" not in free.shapes:
        shown = fixed.pop("observed_fraction", 1.0 if asked.missing == "absent" else shown)
        if not isinstance(shown, float) or not 0 < shown <= 1:
            raise InputError("Here observed_fraction is one number above 0, and at most 1.")
    if is_realistic:
        realistic = settings.REALISTIC | {
            "change_rate": settings.CHANGE_RATES["multistate" if free.mixture else "binary"],
            "diversification_rate": np.clip(np.log(len(languages) / 2 + 1) / root_age, 2e-7, 0.5),
        }
        fixed = {name: x for name, x in realistic.items() if name in free.shapes} | fixed
    target, values = Target(bound, fixed, moves), {}
    if any("catastrophes" in each for each in annotations):
        if not target.catastrophes:
            raise InputError("The tree has catastrophes, but the model does not draw them.")
        values[target.catastrophes] = catastrophe_counts(annotations)
    return Plan(target, tree, root_age, asked.ancient, values, shown, ())


def _blank(asked: SimulateOptions, languages: tuple[str, ...]) -> tuple[Dataset, Dataset | None]:
    coding = coding_of(function_of(asked.model))
    count = asked.characters or (300 if coding == "Characters" else 200 + 20 * len(languages))
    check_size(len(languages), count)
    if coding == "Characters":
        few = count // 20
        kinds = {"lexical": count - 2 * few, "morphological": few, "phonological": few}
        return Dataset(settings.blank_characters(languages, **kinds)), None
    structure = settings.blank_characters(languages, morphological=20, phonological=20)
    traits = settings.blank_traits(languages, count, min(asked.meanings, -(-count // 3)))
    return Dataset(traits), Dataset(structure) if coding == "Joint" else None
