"""TraitLab's parameter files, as options."""

import math
import re
from pathlib import Path, PureWindowsPath
from typing import Any

from ppl_lang.data import InputError, nearest_name, read
from ppl_lang.data.errors import located
from ppl_lang.data.files import read_text
from ppl_lang.data.names import listed
from ppl_lang.data.selection import pick

# A key that a file omits has TraitLab's default. Those with "" are read only where they apply.
_DEFAULTS = {
    "Data_file_name": "", "Output_file_name": "tloutput", "Output_path_name": "",
    "Start_from_rand_tree": "0", "Start_from_tree_in_output": "0", "Start_from_true_tree": "0",
    "Theta": "", "Tree_file_name": "", "Use_tree": "", "Vary_topology": "1",
    "Omit_taxa": "0", "Omit_taxa_list": "", "Omit_traits": "0", "Omit_trait_list": "",
    "Yule_prior_on_tree": "0", "Flat_prior_on_tree": "0", "Max_root_age": "16000",
    "Uniform_prior_on_tree_topologies": "0", "Uniform_prior_on_labelled_histories": "0",
    "Account_rare_traits": "1", "Model_missing": "1",
    "Impose_clades": "1", "Omit_clade_list": "", "Omit_clade_ages_list": "",
    "Vary_loss_rate": "1", "Initial_loss_rate": "", "Random_initial_loss_rate": "0",
    "Account_for_lateral_transfer": "0", "Vary_borrowing_rate": "",
    "Initial_borrowing_rate": "", "Random_initial_borrowing_rate": "",
    "Include_catastrophes": "0", "Initial_cat_death_prob": "", "Initial_cat_rate": "",
    "Random_initial_cat_death_prob": "1", "Random_initial_cat_rate": "1",
    "Run_length": "", "Sample_interval": "", "Seed_random_numbers": "0", "With_seed": "0",
    "Coupled_markov_chains": "0", "Coupling_lag": "",
}  # fmt: skip


class ParameterFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._given: dict[str, tuple[int, str]] = {}
        keys = {key.lower(): key for key in _DEFAULTS}
        with located(path):
            for line, text in enumerate(read_text(path).split("\n"), 1):
                name, equals, value = map(str.strip, text.partition("%")[0].partition("="))
                if not (name or equals):
                    continue
                if not equals:
                    raise InputError(f"line {line}: expected Key = value")
                if not (key := keys.get(name.lower())):
                    raise InputError(
                        f"line {line}: TraitLab has no setting {name!r}; "
                        f"did you mean {nearest_name(name, _DEFAULTS)}?"
                    )
                if key in self._given:
                    raise InputError(f"line {line}: {key} is also on line {self._given[key][0]}")
                self._given[key] = line, value

    @property
    def data(self) -> Path | None:
        return self._file("Data_file_name")

    @property
    def out(self) -> Path:
        """The stem of TraitLab's output files, as a folder."""
        folder = PureWindowsPath(self._text("Output_path_name")).as_posix()
        place = Path(folder) if folder != "." and Path(folder).is_dir() else self._path.parent
        return place / (self._text("Output_file_name") or _DEFAULTS["Output_file_name"])

    def options(self) -> dict[str, Any]:
        """The options, with `config_notes` that name every setting that is not honoured."""
        if self._flag("Account_for_lateral_transfer"):
            raise self._fault(
                "Account_for_lateral_transfer",
                "cannot be honoured, as the Dollo model here has no borrowing; set it to 0",
            )
        options: dict[str, Any] = {
            "min_present": 2 if self._flag("Account_rare_traits") else 1,
            "missing": "model" if self._flag("Model_missing") else "ignore",
            "catastrophes": self._flag("Include_catastrophes"),
            "set": self._fixed(),
        }
        options |= self._tree_prior() | self._omissions()
        if not self._flag("Vary_topology"):
            if self._flag("Start_from_true_tree"):
                options["topology"] = self.data
            elif self._flag("Start_from_tree_in_output"):
                options["topology"] = f"{self._file('Tree_file_name')}#{self._text('Use_tree')}"
        if self._flag("Seed_random_numbers"):
            if (seed := self._number("With_seed", -1, 2**53)) != int(seed):
                raise self._fault("With_seed", "must be a whole number")
            options["seed"] = int(seed)
        notes = [f"{self._path}: {note}" for note in self._notes("topology" in options)]
        return options | {"config_notes": notes}

    def _fixed(self) -> dict[str, float]:
        fixed = {}
        if not self._flag("Vary_loss_rate"):
            if self._flag("Random_initial_loss_rate"):
                raise self._fault(
                    "Random_initial_loss_rate",
                    "cannot be honoured with Vary_loss_rate = 0, as it fixes the rate at random",
                )
            # The loss rate is the share of traits that die in 1,000 years.
            fixed["death_rate"] = (
                -math.log1p(-self._number("Initial_loss_rate", 0, 1 - 1e-12)) / 1000
            )
        if self._flag("Include_catastrophes"):
            if not self._flag("Random_initial_cat_death_prob"):
                fixed["catastrophe_strength"] = self._number("Initial_cat_death_prob", 0, 1)
            if not self._flag("Random_initial_cat_rate"):
                fixed["catastrophe_rate"] = self._number("Initial_cat_rate", 0, math.inf)
        return fixed

    def _tree_prior(self) -> dict[str, Any]:
        topologies = self._first_of(
            "Uniform_prior_on_tree_topologies", "Uniform_prior_on_labelled_histories"
        )
        options = {"uniform_on": "topologies" if topologies else "labelled-histories"}
        if not self._first_of("Flat_prior_on_tree", "Yule_prior_on_tree"):
            return options | {"tree_prior": "yule"}
        return options | {"max_root_age": self._number("Max_root_age", 0, 1e9)}

    def _omissions(self) -> dict[str, Any]:
        options: dict[str, Any] = {"drop_calibration": ["#1:end"]}
        if self._flag("Impose_clades"):
            options["drop_calibration"] = self._positions("Omit_clade_list")
            options["drop_ages"] = self._positions("Omit_clade_ages_list")
        if self._flag("Omit_taxa"):
            options["exclude"] = self._positions("Omit_taxa_list")
        if self._flag("Omit_traits"):
            omitted = options["exclude_character"] = self._positions("Omit_trait_list")
            if self.data and self.data.exists():
                labels = read(self.data).coded.labels
                with located(self._place("Omit_trait_list")):
                    if len(pick(omitted, labels, "trait")) == len(labels):
                        options |= {"exclude_character": [], "prior_only": True}
        return options

    def _notes(self, has_topology: bool) -> list[str]:
        def stated(*keys: str, flags: bool = False) -> list[str]:
            return [k for k in keys if k in self._given and (not flags or self._flag(k))]

        starts = [] if has_topology else ["Start_from_tree_in_output", "Start_from_true_tree"]
        unused = stated(*starts, flags=True) + stated("Theta")
        if self._flag("Vary_loss_rate") and not self._flag("Random_initial_loss_rate"):
            unused += stated("Initial_loss_rate")
        coupling = stated("Coupled_markov_chains", flags=True)
        reasons = {
            "each chain starts at a random point of its own": unused,
            "the run goes on until it converges, unless --draws or --max-minutes is given": stated(
                "Run_length", "Sample_interval"
            ),
            "independent chains judge convergence": coupling and coupling + stated("Coupling_lag"),
            "a random start tree cannot be kept; the topology is fixed only by --topology": (
                [] if has_topology or self._flag("Vary_topology") else ["Vary_topology"]
            ),
        }
        notes = [f"{listed(keys)} not honoured: {why}." for why, keys in reasons.items() if keys]
        if self._flag("Include_catastrophes") and self._flag("Random_initial_cat_death_prob"):
            notes.append(
                "Random_initial_cat_death_prob: the strength of catastrophes is uniform from 0 to "
                "1 here, and from 0.25 to 1 in TraitLab."
            )
        if not self._flag("Model_missing"):
            notes.append(
                "Model_missing = 0: a ? is summed over, as in TraitLab, but the chance that a "
                "trait is registered takes no account of missing cells."
            )
        return notes

    def _text(self, key: str) -> str:
        return self._given[key][1] if key in self._given else _DEFAULTS[key]

    def _flag(self, key: str) -> bool:
        if not re.fullmatch(r"[01](\.0*)?", self._text(key)):
            raise self._fault(key, "must be 0 or 1")
        return self._text(key)[0] == "1"

    def _first_of(self, first: str, second: str) -> bool:
        """Whether the first of two alternatives is chosen, as it is if the file names neither."""
        if self._flag(first) == self._flag(second) and self._given.keys() & {first, second}:
            raise self._fault(first, f"must differ from {second}")
        return not self._flag(second)

    def _number(self, key: str, above: float, most: float) -> float:
        try:
            if above < (number := float(self._text(key))) <= most:
                return number
        except ValueError:
            pass
        raise self._fault(key, f"must be a number above {above:g}, and at most {most:g}")

    def _positions(self, key: str) -> list[str]:
        """A list in MATLAB's notation, such as `[1 10:13]`."""
        text = re.sub(r"\s*:\s*", ":", self._text(key))
        spans = re.findall(r"[^\s,;\[\]]+", text)
        if not all(re.fullmatch(r"\d+(:\d+){0,2}", span) for span in spans):
            raise self._fault(key, "must be a list of positions, such as 1 10:13")
        return [f"#{span}" for span in spans]

    def _file(self, key: str) -> Path | None:
        """TraitLab's paths start from its own folder, which may be above the file or elsewhere."""
        if not self._text(key):
            return None
        path, folder = Path(PureWindowsPath(self._text(key)).as_posix()), self._path.parent
        places = folder / path, path, folder.resolve().parent / path, folder / path.name
        return next(filter(Path.is_file, places), places[0])

    def _place(self, key: str) -> str:
        return (
            f"{self._path}: line {self._given[key][0]}" if key in self._given else str(self._path)
        )

    def _fault(self, key: str, problem: str) -> InputError:
        return InputError(f"{self._place(key)}: {key} = {self._text(key)!r} {problem}")
