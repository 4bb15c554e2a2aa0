"""A long table is read in bulk, and gives what reading it cell by cell gives."""

import csv
import io
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import harness
from harness.data import bulk, columns, numbers, read
from harness.data.arrow_cells import split_lines

ODD_CELLS = [
    "",
    "NA",
    " n/a ",
    "?",
    ".",
    "\u2013",
    "inf",
    "1e999",
    "1_0",
    "0x10",
    "\u0663",
    "$3",
    "1,234",
    "1.234",
    "4,1",
]
ODD_CELLS += ["4.1", "1.234,5", "+2", " 7 ", ",5", "5.", "1e-3", "1,5E2", "word", "#3", "two\nlines", '5"']
ODD_LINES = [
    "",
    " ",
    "# note",
    "#,x,y",
    "a,b,c",
    "1,,2",
    "1,2",
    "1,2,3,4",
    "1,2,3,",
    ",,",
    "Source: us",
    "Total,,",
]
ODD_LINES += ['1,2,"x', '1, "2",no', '"a note, quoted"']


def outcome(path, **options):
    try:
        found = harness.read_data(path, **options)
    except harness.InputError as error:
        return str(error)
    return found.to_dict(), found.x.tobytes(), found.y.tobytes()


def both_ways(path, **options):
    """What is read in bulk, and what is read with no shortcut at all."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(read, "BULK_CHARACTERS", 0)
        patch.setattr(bulk, "HEAD_LINES", 20)
        quick = outcome(path, **options)
        patch.setattr(read, "BULK_CHARACTERS", math.inf)
        patch.setattr(columns, "plain_numbers", lambda cells, decimal: None)
        return quick, outcome(path, **options)


@settings(max_examples=150)
@given(
    seed=st.integers(0, 10_000),
    marks=st.sampled_from([",.", ",.", ";.", ";,", "\t.", "\t,", " .", "|.", ",,"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    ending=st.sampled_from(["\n", "\n", "\r\n", "\n\n", ",\n"]),
    top=st.sampled_from(["", "a,b,c\n", "Title\n\na,b,c\n", "id,b,c\n"]),
    labels=st.sampled_from([("1", "2"), ("no", "Yes", "yes "), ("no", "yes", "", "NA"), ("a, b", "c; d")]),
    cells=st.lists(st.tuples(st.integers(0, 59), st.integers(0, 2), st.sampled_from(ODD_CELLS)), max_size=2),
    lines=st.lists(st.tuples(st.sampled_from([3, 30, 60]), st.sampled_from(ODD_LINES)), max_size=2),
    decimal=st.sampled_from([None, None, "point", "comma"]),
    padding=st.sampled_from(["", "", " "]),
)
def test_any_table_reads_the_same(
    tmp_path_factory, seed, marks, quoting, ending, top, labels, cells, lines, decimal, padding
):
    generator, (delimiter, mark) = np.random.default_rng(seed), marks
    digits = generator.choice([2, 3, 15])
    values = (f"{value:.{digits}f}".replace(".", mark) for value in generator.uniform(seed % 2, 9, 60))
    rows = [[str(n), value, generator.choice(labels)] for n, value in enumerate(values)]
    for row, column, cell in cells:
        rows[row][column] = cell
    texts = []
    for row in rows:
        csv.writer(line := io.StringIO(), delimiter=delimiter, quoting=quoting).writerow(row)
        padded = line.getvalue().removesuffix("\r\n").replace(delimiter, delimiter + padding)
        texts.append(padded + ending.replace(",", delimiter))
    for place, line in lines:
        texts.insert(place, line.replace(",", delimiter) + "\n")
    path = tmp_path_factory.getbasetemp() / "long.txt"
    path.write_text(top.replace(",", delimiter) + "".join(texts), "utf-8", newline="")
    quick, careful = both_ways(path, decimal=decimal)
    assert quick == careful


def table(rows=300, width=4):
    generator = np.random.default_rng(0)
    frame = pd.DataFrame(generator.normal(size=(rows, width)).round(4)).add_prefix("x")
    return frame.assign(y=generator.choice(["no", "yes"], rows))


def with_gaps(frame):
    return frame.mask(np.random.default_rng(0).random(frame.shape) < 0.2 / frame.shape[1])


USUAL_FILES = {
    "gaps": lambda: with_gaps(table()).to_csv(index=False, na_rep="NA"),
    "as R writes": lambda: with_gaps(table()).rename(index=str).to_csv(quoting=csv.QUOTE_NONNUMERIC),
    "R's row names": lambda: table().rename(index=lambda n: n + 1).to_csv(sep="\t", index_label=False),
    "all quoted": lambda: table().to_csv(index=False, quoting=csv.QUOTE_ALL),
    "decimal commas": lambda: with_gaps(table()).to_csv(index=False, sep=";", decimal=","),
    "no header": lambda: with_gaps(table()).to_csv(index=False, header=False, na_rep="?").replace(",", ", "),
    "aligned": lambda: table().to_string(index=False),
    "notes": lambda: "# a device\n" * 9 + table().to_csv(index=False) + "\nSource: our survey\n",
    "joined": lambda: "# part\n".join([table().to_csv(index=False)] * 3),
    "a last delimiter": lambda: table().to_csv(index=False, sep="\t").replace("\n", "\t\n"),
    "wide": lambda: "# a device\n" * 9 + with_gaps(table(40, 3_000)).to_csv(index=False),
}


@pytest.mark.parametrize("kind", USUAL_FILES)
def test_usual_files_need_no_closer_look(monkeypatch, tmp_path, kind):
    (path := tmp_path / "long.txt").write_text(USUAL_FILES[kind]())
    monkeypatch.setattr(bulk, "HEAD_LINES", 30)
    with monkeypatch.context() as patch:
        patch.setattr(read, "BULK_CHARACTERS", 0)
        patch.setattr(read, "text_rows", None)
        one_by_one, from_text = [], columns._from_text
        patch.setattr(columns, "_from_text", lambda *column: one_by_one.append(column) or from_text(*column))
        quick = outcome(path)
    assert len(one_by_one) == 1  # the labels
    assert quick == outcome(path)
    assert not isinstance(quick, str)


@pytest.mark.parametrize("notes", [0, 2, 80])
@pytest.mark.parametrize("late_cell", ["1.5", "NA"])
def test_a_wide_table_reads_the_same_from_a_few_of_its_lines(monkeypatch, tmp_path, notes, late_cell):
    frame = pd.DataFrame(np.random.default_rng(0).random((120, 600))).add_prefix("x").astype(str)
    frame.iloc[100, 7] = late_cell
    text = "# made by a device\n" * notes + frame.assign(y=["no", "yes"] * 60).to_csv(index=False)
    assert len(text) > read.BULK_CHARACTERS
    (path := tmp_path / "wide.csv").write_text(text)
    with monkeypatch.context() as patch:
        patch.setattr(read, "text_rows", None)
        quick = outcome(path)
    monkeypatch.setattr(read, "BULK_CHARACTERS", len(text))
    assert quick == outcome(path)
    assert not isinstance(quick, str)


NUMBERS = table().iloc[:, :-1].set_axis(range(4), axis=1)
HARD_FILES = {
    "a header of numbers, quoted again": NUMBERS.to_csv(index=False)
    + NUMBERS.to_csv(index=False, quoting=csv.QUOTE_ALL),
    "a header of numbers, aligned again": "\n".join(
        NUMBERS.to_string(index=False, col_space=n) for n in (9, 12)
    ),
    "words at first": "ERR,1,2,3\n" * 40 + NUMBERS.to_csv(index=False, header=False),
    "a row of fixed spaces": "\xa0,,,\n".join([NUMBERS.to_csv(index=False)] * 2),
    "Arabic digits": "\u0661,2,3,4\n".join([NUMBERS.to_csv(index=False)] * 2),
}


@pytest.mark.parametrize("kind", HARD_FILES)
def test_what_the_first_lines_do_not_show_reads_the_same(tmp_path, kind):
    (path := tmp_path / "long.txt").write_text(HARD_FILES[kind], "utf-8")
    quick, careful = both_ways(path)
    assert quick == careful


def test_a_header_of_numbers_is_not_taken_for_an_example(tmp_path):
    """The first lines alone hold too many labels to show that the name is none of them."""
    rows = (f"kind {n % 20},{n}.5,{n % 7}" for n in range(400))
    (path := tmp_path / "long.txt").write_text("\n".join(["kind,400,410", *rows]))
    quick, careful = both_ways(path)
    assert quick == careful
    assert "--header" in quick


@given(cells=st.lists(st.sampled_from([*ODD_CELLS[:-2], "3", "-0.5", "-0,5"]), min_size=1, max_size=3))
@pytest.mark.parametrize("decimal", ".,")
def test_plain_numbers_are_those_of_the_rules(cells, decimal):
    expected = [numbers.parse(cell, decimal) for cell in cells]
    in_arrow = split_lines([f"0;{cell}" for cell in cells], ";", 2)[1]
    for column in (tuple(cells), in_arrow):
        if (values := numbers.plain_numbers(column, decimal)) is not None:
            np.testing.assert_array_equal(values, expected)
            assert list(np.isnan(values)) == list(map(numbers.is_missing, cells))
