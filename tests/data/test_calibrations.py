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


def test_densities_and_a_parent_under_one_name(saved):
    text = """name,kind,min,max,taxa,density
    a,clade,1700,,Old_Irish West,"Offset log-normal(1650,200, 0.9)"
    a,originate,,,West Old_Irish,"uniform(3000, 4000)"
    b,leaf,,,Ge'ez,normal(1700 50)
    """
    assert read_calibrations(saved(text), LANGUAGES) == (
        Calibration("a", LANGUAGES[::2], 1700, inf, 3000, 4000, "offsetlognormal(1650, 200, 0.9)"),
        Calibration("b", ("Ge'ez",), density="normal(1700, 50)"),
    )


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ("norml(1 2),", "did you mean normal"),
        ("normal(100),", r"must be normal\(mean, sd\)"),
        ("normal(100 0),", "the sd of .* cannot be 0"),
        ("lognormal(2000 300),", "standard deviation of the age's logarithm"),
        ("normal,100", "the column 'mean' is not read"),
    ],
)
def test_faulty_densities_are_named(saved, cells, message):
    with pytest.raises(InputError, match=f"line 2: .*{message}"):
        read_calibrations(saved(f"name,kind,taxa,density,mean\na,leaf,West,{cells}"), LANGUAGES)


def test_a_density_goes_with_the_minimum():
    abc = Calibration("abc", ("A", "B", "C"), density="normal(900, 50)")
    kept, (note,) = restrict([abc], "ACD")
    assert kept == (Calibration("abc", ("A", "C")),)
    assert "drops density = normal(900, 50)" in note


def test_a_clade_reduced_to_one_language_does_not_date_it():
    kept, (note,) = restrict([Calibration("ab", ("A", "B"), 500, 900)], "ACD")
    assert kept == ()
    assert note.endswith("leave nothing of them: 'ab'.")


def test_a_lost_member_takes_the_minimum_unless_a_subclade_vouches_for_it():
    abc, ab = Calibration("abc", ("A", "B", "C"), 500, 900), Calibration("ab", ("A", "B"))
    assert restrict([abc], "ACD")[0] == (Calibration("abc", ("A", "C"), 0, 900),)
    assert restrict([abc, ab], "ACD")[0] == (Calibration("abc", ("A", "C"), 500, 900),)


def test_the_parent_keeps_its_bounds_with_a_note_on_a_possible_sister(saved, tmp_path):
    data = read(saved("id,A,B,C,D\nx,1,1,2,2\n")).without(["D"])
    table = tmp_path / "calibrations.csv"
    table.write_text(HEADER + "a,originate,500,900,A,\n")
    alone = data.with_calibrations(table)
    assert alone.calibrations == (Calibration("a", ("A",), originate_min=500, originate_max=900),)
    assert "parents of 'a' stand as stated. If an excluded language (D)" in alone.notes[-1]
    table.write_text(HEADER + "a,originate,500,900,A,\ncd,clade,,,C D,\n")
    assert not any("sister" in note for note in data.with_calibrations(table).notes)


@settings(max_examples=300)
@given(st.randoms(use_true_random=False))
def test_what_is_kept_is_true_of_the_pruned_tree_or_has_a_note(random):
    tops = [frozenset(name) for name in "ABCDEFG"]
    ages, parent_ages = dict.fromkeys(tops, 1), {}
    for age in range(2, 8):
        random.shuffle(tops)
        left, right = tops.pop(), tops.pop()
        tops.append(left | right)
        ages[left | right] = parent_ages[left] = parent_ages[right] = age
    exact = [
        Calibration("".join(sorted(clade)), tuple(sorted(clade)), *[ages[clade]] * 2, above, above)
        for clade, above in parent_ages.items()
        if random.random() < 0.5
    ]
    kept = set(random.sample("ABCDEFG", random.randint(2, 6)))
    pruned = {}
    for clade, age in ages.items():
        pruned.setdefault(clade & kept, age)
    calibrations, notes = restrict(exact, kept, set("ABCDEFG") - kept)
    for calibration in calibrations:
        clade = frozenset(calibration.taxa)
        assert calibration.min <= pruned[clade] <= calibration.max
        if above := [age for other, age in pruned.items() if clade < other]:
            assert calibration.originate_min <= min(above)
            if min(above) > calibration.originate_max:
                assert "sister" in notes[-1]
                assert repr(calibration.name) in notes[-1]
        else:
            assert (calibration.originate_min, calibration.originate_max) == (0, inf)
