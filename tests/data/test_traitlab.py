"""TraitLab's parameter files."""

import math

import pytest

from ppl_lang.data import Calibration, InputError
from ppl_lang.options.commands import FitOptions
from ppl_lang.options.config import data_file, run_folder
from ppl_lang.options.loading import load

NEXUS = """begin data; dimensions nchar=4; matrix
A 1100
B 1110
C 0111
D 0011
E 1001
; end; begin clades;
clade name=ab rootmin=500 rootmax=900 taxa=A B; clade name=c rootmin=100 rootmax=200 taxa=C;
clade name=cd taxa=C D; end; begin trees; tree true = (((A,B),E),(C,D)); end;
"""
SETTINGS = {
    "Data_file_name": "C:\\TraitLab\\example\\data.nex",
    "Flat_prior_on_tree": 1,
    "Max_root_age": "9000.000000",
    "Uniform_prior_on_labelled_histories": 1,
    "Account_rare_traits": 0,
    "Include_catastrophes": 1,
    "Initial_cat_death_prob": 0.3,
    "Random_initial_cat_death_prob": 0,
    "Vary_loss_rate": 0,
    "Initial_loss_rate": "0.2 % a comment",
    "Seed_random_numbers": 1,
    "With_seed": 7,
    "Run_length": "1e6",
    "Omit_taxa_list": "",
    "Coupling_lag": "NaN",
    "Output_file_name": "first",
}


@pytest.fixture
def par(tmp_path):
    (tmp_path / "data.nex").write_text(NEXUS)

    def save(**changes):
        lines = (f"{key} = {value}\r\n" for key, value in (SETTINGS | changes).items())
        (tmp_path / "run.par").write_text("% Settings\r\n\r\n" + "".join(lines))
        return tmp_path / "run.par"

    return save


def loaded(path):
    return load(data_file(None, path), FitOptions.resolve(path))


def test_settings_become_options_and_flags_win(par, tmp_path):
    options = FitOptions.resolve(par(), seed=3)
    assert (options.max_root_age, options.uniform_on) == (9000, "labelled-histories")
    assert (options.min_present, options.catastrophes, options.seed) == (1, True, 3)
    assert options.set == pytest.approx(
        {"death_rate": -math.log(0.8) / 1000, "catastrophe_strength": 0.3}
    )
    assert run_folder(None, par()) == tmp_path / "first"


def test_lists_count_in_the_data_file(par):
    omissions = {
        "Omit_taxa": 1,
        "Omit_taxa_list": 5,
        "Omit_traits": 1,
        "Omit_trait_list": "[1:2:3]",
    }
    data = loaded(par(**omissions, Omit_clade_list=3, Omit_clade_ages_list="1 : 2"))
    assert (data.languages, data.coded.labels) == (tuple("ABCD"), ("2", "4"))
    assert data.calibrations == (Calibration("ab", ("A", "B")), Calibration("c", ("C",), 1))
    assert loaded(par(Impose_clades=0)).calibrations == ()
    assert FitOptions.resolve(par(Omit_traits=1, Omit_trait_list="1:4")).prior_only


@pytest.mark.parametrize(
    "start",
    [
        {"Start_from_true_tree": 1},
        {"Start_from_tree_in_output": 1, "Tree_file_name": "data.nex", "Use_tree": 1},
    ],
)
def test_a_fixed_topology(par, start):
    data = loaded(par(Impose_clades=0, Vary_topology=0, **start))
    assert ["".join(each.taxa) for each in data.calibrations] == ["AB", "ABE", "CD"]


def test_what_is_not_honoured_is_named(par):
    changes = {"Coupled_markov_chains": 1, "Start_from_true_tree": 1, "Theta": 0.01}
    notes = " ".join(loaded(par(**changes)).notes)
    assert all(key in notes for key in [*changes, "Run_length"])
    assert "Vary_topology not honoured" in " ".join(loaded(par(Vary_topology=0)).notes)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"Account_for_lateral_transfer": 1}, "line 19: Account_for_lateral_transfer .* honoured"),
        ({"Random_initial_loss_rate": 1}, "fixes the rate at random"),
        ({"Yule_prior_on_tree": 1}, "must differ from Yule_prior_on_tree"),
        ({"Max_rot_age": 1}, "line 19: .* did you mean Max_root_age"),
        ({"Initial_loss_rate": 2}, "line 12: Initial_loss_rate = '2' must be a number"),
        ({"Omit_taxa": "yes"}, "must be 0 or 1"),
        ({"Omit_taxa": 1, "Omit_taxa_list": "A"}, "must be a list of positions"),
        ({"Omit_taxa": 1, "Omit_taxa_list": "6"}, "#6 is not within the 5 languages"),
    ],
)
def test_faults_are_named(par, change, message):
    with pytest.raises(InputError, match=message):
        loaded(par(**change))
