from math import inf

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ppl_lang.data import Calibration, InputError, read, read_calibrations, restrict

LANGUAGES = ("Old Irish", "Ge'ez", "West")
HEADER = "name,kind,min,max,taxa,note\n"


@pytest.mark.parametrize(
    "taxa", ["'Old Irish' Ge'ez", "Old_Irish 'Ge''ez'", '"Old Irish, Ge\'ez"', "Old Irish; Ge'ez"]
)
def test_names_with_spaces(saved, taxa):
    path = saved(f"{HEADER}a,clade,1500,,{taxa},\na,Originate,,2 000,Old Irish,\n")
    assert read_calibrations(path, LANGUAGES) == (
        Calibration("a", LANGUAGES[:2], 1500, inf),
        Calibration("a (2)", LANGUAGES[:1], originate_max=2000),
    )


def test_decimal_commas_and_an_age_fixed_at_zero(saved):
    path = saved("Name;Kind;Min;Max;Taxa\na;leaf;0;0;West\nb;leaf;1,5;1.700,25;Ge'ez\n")
    assert [(c.min, c.max) for c in read_calibrations(path, LANGUAGES)] == [(0, 0), (1.5, 1700.25)]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("a,leaf,1.700,,West,", "ambiguous; write 1700 or 1.7000"),
        ("a,leaf,500 BC,,West,", "not a plain number"),
        ("a,leaf,nan,,West,", "never negative"),
        ("a,leaf,9,5,West,", "above its maximum"),
        ("a,tip,1,2,West,", "must be clade, leaf or originate"),
        ("a,leaf,1,2,West Ge'ez,", "a leaf is one language"),
        ("a,clade,1,2,West,Ge'ez", "only one language"),
        ("a,clade,1,2,,", "names no language"),
        ("a,leaf,1,2,Geez,", 'did you mean "Ge\'ez"'),
    ],
)
def test_faults_are_named(saved, row, message):
    with pytest.raises(InputError, match=f"input.txt: line 2: .*{message}"):
        read_calibrations(saved(HEADER + row), LANGUAGES)


def test_a_clade_reduced_to_one_language_does_not_date_it():
    kept, (note,) = restrict([Calibration("ab", ("A", "B"), 500, 900)], "ACD")
    assert kept == ()
    assert "'ab' is dropped" in note


def test_a_lost_member_takes_the_minimum_unless_a_subclade_vouches_for_it():
    abc, ab = Calibration("abc", ("A", "B", "C"), 500, 900), Calibration("ab", ("A", "B"))
    assert restrict([abc], "ACD")[0] == (Calibration("abc", ("A", "C"), 0, 900),)
    assert restrict([abc, ab], "ACD")[0] == (Calibration("abc", ("A", "C"), 500, 900),)


def test_a_possible_sister_takes_the_maximum_of_the_parent(saved, tmp_path):
    data = read(saved("id,A,B,C,D\nx,1,1,2,2\n")).without(["D"])
    table = tmp_path / "calibrations.csv"
    table.write_text(HEADER + "a,originate,500,900,A,\n")
    alone = data.with_calibrations(table)
    assert alone.calibrations == (Calibration("a", ("A",), originate_min=500),)
    assert "drops originate_max = 900" in alone.notes[-1]
    table.write_text(HEADER + "a,originate,500,900,A,\ncd,clade,,,C D,\n")
    assert data.with_calibrations(table).calibrations[0].originate_max == 900


@settings(max_examples=300)
@given(st.randoms(use_true_random=False))
def test_what_is_kept_is_true_of_the_pruned_tree(random):
    tops = [frozenset(name) for name in "ABCDEFG"]
    ages, parent_ages = dict.fromkeys(tops, 1), {}
    for age in range(2, 8):
        random.shuffle(tops)
        left, right = tops.pop(), tops.pop()
        tops.append(left | right)
        ages[left | right] = parent_ages[left] = parent_ages[right] = age
    exact = [
        Calibration("c", tuple(sorted(clade)), ages[clade], ages[clade], above, above)
        for clade, above in parent_ages.items()
        if random.random() < 0.5
    ]
    kept = set(random.sample("ABCDEFG", random.randint(2, 6)))
    pruned = {}
    for clade, age in ages.items():
        pruned.setdefault(clade & kept, age)
    for calibration in restrict(exact, kept, set("ABCDEFG") - kept)[0]:
        clade = frozenset(calibration.taxa)
        assert calibration.min <= pruned[clade] <= calibration.max
        if above := [age for other, age in pruned.items() if clade < other]:
            assert calibration.originate_min <= min(above) <= calibration.originate_max
        else:
            assert (calibration.originate_min, calibration.originate_max) == (0, inf)
