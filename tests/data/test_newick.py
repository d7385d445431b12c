import pytest

from ppl_lang.data import InputError
from ppl_lang.data.newick import format_newick, parse_newick, read_tree


def test_annotations_before_and_after_the_colon():
    tree = parse_newick("[&R] (A[&a=1,b={2,3}]:830, B_b:[&c=\"x,y\"]1e3 [note],'C c')top;\n")
    assert tree.parents == [3, 3, 3, -1]
    assert tree.labels == ["A", "B_b", "C c", "top"]
    assert tree.lengths == [830, 1000, None, None]
    assert tree.annotations == [{"a": "1", "b": "{2,3}"}, {"c": '"x,y"'}, {}, {}]
    assert format_newick(tree) == "(A[&a=1,b={2,3}]:830,'B_b'[&c=\"x,y\"]:1000,'C c')top;"


def test_a_ladder_of_5000_leaves():
    text = "(" * 4999 + "L0" + "".join(f",L{i}):1" for i in range(1, 5000)) + ";"
    assert format_newick(parse_newick(text)) == text


def test_translate(saved):
    text = "#NEXUS\nbegin trees; translate 1 'A; a', 2 B;\ntree t [&p=1] = [&R] (2:1,1:2)1;"
    assert read_tree(saved(text)).labels == ["B", "A; a", "1"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("((A,B),C;", "never closed"),
        ("(A,B));", "outside all parentheses"),
        ("(A,\nOld Irish);", "line 2, column 5: unexpected 'Irish'"),
        ("(A:x,B);", "'x' is not a number"),
        ("(A,B);(A,B);", "one tree only"),
        ("(A,A);", "appears twice"),
        ("(A,);", "has no name"),
        (";", "there is no tree"),
        ("#NEXUS\nbegin trees; tree a=(A,B); tree b=(A,B); end;", "holds 2 trees"),
    ],
)
def test_faults_are_named(saved, text, message):
    with pytest.raises(InputError, match=f"input.txt: .*{message}"):
        read_tree(saved(text))
