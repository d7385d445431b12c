"""Whatever is written reads back, and a damaged file gives data or our own error."""

import csv
import io

import dendropy
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ppl_lang.data import InputError, read, read_calibrations
from ppl_lang.data.names import quote, spelling
from ppl_lang.data.newick import NewickTree, format_newick, parse_newick, read_tree

names = st.lists(
    st.text("aZ01 _'\"[](),:;=&*-.#{}\\éǃ語ж", min_size=1, max_size=6).filter(
        lambda x: x == x.strip()
    ),
    min_size=2,
    max_size=5,
    unique_by=spelling,
)


@given(names, st.floats(0, 1e9))
def test_trees(names, length):
    # DendroPy takes a name that is one punctuation mark for that mark, even in quotes.
    names = [name + "x" if name in "(),:;" else name for name in names]
    n = len(names)
    tree = NewickTree([n] * n + [-1], [*names, ""], [length] * n + [None], [{"k": "2"}] * (n + 1))
    text = format_newick(tree)
    assert parse_newick(text) == tree
    theirs = dendropy.Tree.get(data=text, schema="newick")
    assert [leaf.taxon.label for leaf in theirs.leaf_node_iter()] == names
    assert parse_newick(theirs.as_string("newick", preserve_spaces=True)).labels[:n] == names


@given(names, st.integers(1, 4), st.data())
def test_nexus(saved, names, block, data):
    rows = [data.draw(st.text("01?", min_size=4, max_size=4)) for _ in names]
    matrix = "".join(
        f"{quote(name)} {row[start : start + block]}\n"
        for start in range(0, 4, block)
        for name, row in zip(names, rows, strict=True)
    )
    text = f"""#NEXUS\nbegin data; dimensions ntax={len(names)} nchar=4; format interleave;
    matrix\n{matrix}; end; begin clades; clade name=all taxa={",".join(map(quote, names))}; end;"""
    dataset = read(saved(text))
    assert dataset.languages == dataset.calibrations[0].taxa == tuple(names)
    assert ["".join("01?"[cell] for cell in row) for row in dataset.traits().cells] == rows


@given(names, st.sampled_from(",;\t"), st.data())
def test_tables(saved, names, separator, data):
    cell = st.sets(st.sampled_from("123")).map(sorted).map(tuple)
    cells = data.draw(st.lists(cell, min_size=len(names), max_size=len(names)).filter(any))
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([["id", *names], ["x", *map("/".join, cells)]])
    characters = read(saved(text.getvalue())).characters()
    assert (characters.languages, characters.character(0).cells) == (tuple(names), cells)


def both_codings(path):
    dataset = read(path)
    return dataset.characters().languages == dataset.traits().languages == dataset.languages


SAMPLES = [
    (both_codings, b"#c\nID\tDOCULECT\tCONCEPT\tCOGID\tLOAN\n1\tA\tx\t1 2?\t0\n2\tB\tx\t-1\t1\n"),
    (both_codings, b"iso,x_1,x_2,y_1\nA,1,0,?\nB,0,1,1\n"),
    (
        both_codings,
        b"begin data;dimensions nchar=3;matrix\nA 101\nB 011\n;end;begin assumptions;\n"
        b"charset x=1-2;charset y=3-.\\2;taxset t=A 2;calibrate t=lognormal(90,1)\n"
        b"calibrate originate(A)=uniform(1,2);end;",
    ),
    (
        both_codings,
        b"#NEXUS\nbegin taxa; taxlabels A 'B b'; end;\nbegin data; dimensions ntax=2 nchar=3;\n"
        b'format symbols="0~2" gap=- matchchar=.; charstatelabels 1 a_1, 2 a_2, 3 b_1;\n'
        b"matrix\nA 1{01}0\n'B b' .-[c]1\n;end;\nbegin clades; clade name=a rootmin=1 taxa=A; end;",
    ),
    (both_codings, b'id,type,homoplastic,A,B\nx,lexical,1,1/2,"3"\ny,lexical,none,?,1\n'),
    (
        lambda path: all(c.min <= c.max for c in read_calibrations(path, ["A", "B b"])),
        b"name,kind,min,max,taxa\nx,clade,10,20,A 'B b'\ny,leaf,,5,A\n",
    ),
    (
        lambda path: read_tree(path).parents[-1] == -1,
        b"#NEXUS\nbegin trees; translate 1 A, 2 'B b'; tree t = ((1[&a={1,2}]:1,2:2):3,C); end;",
    ),
]


@pytest.mark.parametrize(
    ("is_sound", "clean"),
    SAMPLES,
    ids=["wordlist", "wide", "beast", "nexus", "table", "ages", "tree"],
)
@settings(max_examples=300)
@given(random=st.randoms(use_true_random=True))
def test_damaged_files(saved, is_sound, clean, random):
    damaged = bytearray(clean)
    for _ in range(random.randint(1, 3)):
        start = random.randrange(len(damaged))
        damaged[start : start + random.randint(0, 4)] = random.choices(
            b"019aE \n\t,;:=/'\"[](){}?-.~#\xff", k=random.randint(0, 2)
        )
    path = saved(bytes(damaged))
    try:
        assert is_sound(path)
    except InputError as error:
        assert str(error).startswith(str(path))
        assert str(error).isprintable()
