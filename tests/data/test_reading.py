from dataclasses import replace

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import harness
from harness.options import make_setup


@pytest.fixture
def read(tmp_path):
    def from_text(text, **options):
        (tmp_path / "table.csv").write_text(text, "utf-8")
        return harness.read_data(tmp_path / "table.csv", **options)

    return from_text


@settings(max_examples=150)
@given(
    seed=st.integers(0, 10_000),
    rows=st.integers(6, 30),
    columns=st.integers(1, 5),
    delimiter=st.sampled_from([",", ";", "\t", "\t\t", "   ", "|"]),
    comma=st.booleans(),
    header=st.booleans(),
    title=st.sampled_from(["", "Messwerte März", "Site A, second visit"]),
    gaps=st.booleans(),
    padded=st.booleans(),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_any_dialect_reads_back(
    tmp_path_factory, seed, rows, columns, delimiter, comma, header, title, gaps, padded, newline, encoding
):
    x = np.random.default_rng(seed).normal(0, 50, (rows, columns)).round(2)
    cells = [
        [*(f"{v:.2f}".replace(".", "," if comma else ".") for v in row), ("süß", "sauer")[i % 2]]
        for i, row in enumerate(x)
    ]
    names = [f"größe{i}" for i in range(columns)]
    cells = [[*names, "art"]] * header + cells
    cells = [
        [f'"{cell}"' if delimiter in cell else f" {cell} " if padded else cell for cell in row]
        for row in cells
    ]
    title = f'"{title}"' if delimiter.strip() in title and title else title
    lines = [title, ""] * bool(title) + [
        line for row in cells for line in [delimiter.join(row), ""][: 1 + gaps]
    ]
    path = tmp_path_factory.getbasetemp() / "dialect.txt"
    path.write_bytes(newline.join(lines).encode(encoding))
    found = harness.read_data(path)
    np.testing.assert_array_equal(found.x, x)
    assert found.classes == ("sauer", "süß")
    assert found.features == tuple(names if header else (f"column {i + 1}" for i in range(columns)))


@pytest.mark.parametrize("negative", ["-{}", "({})", "{}-"])
@pytest.mark.parametrize("mark", ".,")
def test_negative_numbers_as_ledgers_write_them(read, negative, mark):
    cells = [(negative if n % 2 else "{}").format(f"{n}{mark}25") for n in range(8)]
    found = read("balance;y\n" + "".join(f"{cell};{n * n}\n" for n, cell in enumerate(cells)))
    assert found.x.ravel().tolist() == [(-1) ** n * (n + 0.25) for n in range(8)]


def test_every_container_gives_the_same(tmp_path):
    frame = pd.DataFrame(
        {"a": [1.5, 2, np.nan, 4, 5, 6], "b": list("uvuvuv"), "y": [0.1, 0.2, 0.3, 0.4, 0.5, 0.7]}
    )
    frame.to_csv(tmp_path / "t.csv")
    frame.to_excel(tmp_path / "t.xlsx", index=False, startrow=2, startcol=1)
    frame.to_parquet(tmp_path / "t.parquet")
    for source in (frame, (frame[["a", "b"]], frame.y), *tmp_path.iterdir()):
        found = harness.read_data(source)
        assert found.x.tolist() == [[1.5, 1, 0], [2, 0, 1], [4, 0, 1], [5, 1, 0], [6, 0, 1]]
        assert (found.y.ravel().tolist(), found.dropped_rows) == ([0.1, 0.2, 0.4, 0.5, 0.7], 1)


def test_columns_are_told_apart(read):
    labels = ["Yes", "no", "yes ", "NO", "Yes", "no"]
    lines = [
        f"{100 + i},2024-03-0{i % 2 + 1},note {i},{'ab'[i % 2]},{i / 2},{labels[i % 6]}" for i in range(12)
    ]
    text = "\n".join(
        ["id,day,comment,site,dose,healed", *lines, "112,,,a,?,no", "113,,,NA,1,no", "114,,,b,two,no"]
    )
    found = read(text)
    assert found.features == ("site", "dose")
    assert list(found.left_out) == ["id", "day", "comment"]
    assert found.classes == ("no", "Yes")
    assert found.dropped_rows == 3
    assert "Line 16, column 'dose': expected a number, got 'two'" in found.notices[0]
    assert read(text, features=["DOSE", 1], target="site").features == ("dose", "id")


def test_the_task_can_be_overridden(read):
    text = "x,score\n0.5,3\n0.7,10\n0.1,3\n"
    assert read(text).classes == ()
    assert read(text, task="classification").classes == ("3", "10")


@pytest.mark.parametrize(
    ("text", "x"),
    [
        (
            '1.5   8  20.\t"a b"\n2.5   4  30.\t"c d"\n3.5   6  40.\t"a b"\n',
            [[1.5, 8, 20], [2.5, 4, 30], [3.5, 6, 40]],
        ),
        ("a\t\tb\ty\n100000.5\t2\t\t3\n4\t\t5\t6\n", [[100000.5, 2], [4, 5]]),
        ("a\tb\ty\n1\t\t3\n4\t5\t6\n7\t8\t9\n", [[4, 5], [7, 8]]),
        ("1,5;2,5\n3,5;4,5\n", [[1.5], [3.5]]),
        ('a,y\n"1,234.5",2\n"$2,000",3\n', [[1234.5], [2000]]),
        ("Survey;;\n;;\na;b;y\n1;2;3\n4;5;6\nSource: us;;\n", [[1, 2], [4, 5]]),
        ("a,y\n1.5 mm,2\n2 mm,3\n4 mm,5\n", [[1.5], [2], [4]]),
        ("a,y\n1.5\xa0mm,2\n2\u202fmm,3\n4 mm,5\n", [[1.5], [2], [4]]),
        ("a,y\nCafé,2\ncafe\u0301.,3\nBar,5\nBAR,1\n", [[0, 1], [0, 1], [1, 0], [1, 0]]),
        ("a,y,\n1,2,\n3,4,\n", [[1], [3]]),
        ('"a" "y"\n"1" 5 2\n"2" 7 4\n"3" 6 1\n', [[5], [7], [6]]),
        ('"a" "y"\n"3" 5 2\n"10" 7 4\n"12" 6 1\n', [[5], [7], [6]]),
        ("a;y\n1.200.000;1\n950.000;2\n", [[1_200_000], [950_000]]),
        ("a;y\n1.200;0.5\n640;2\n", [[1.2], [640]]),
        ("a,y\n1.200,1\n2.345,2\n", [[1.2], [2.345]]),
        ("a,y\n30%,1\n40,2\n", [[30], [40]]),
        ("a,b,y\nR$1.5,CHF 2,1\nR$2,CHF 3,5\nR$4,CHF 1'000,3\n", [[1.5, 2], [2, 3], [4, 1000]]),
        ("a,y\n1,2\n..,3\n2,5\n#DIV/0!,4\n", [[1], [2]]),
        ("Land,2019,2020\nA,1,2\nB,3,4\nC,5,7\n", [[1], [3], [5]]),
        ("2019,2020\n2001,2004\n", [[2019], [2001]]),
        ("day|a|y\n1 Jan 2020|5|0\n2 Jan 2020|7|1\n3 Jan 2020|2|0\n", [[5], [7], [2]]),
        ("a,y\n0,1\n1.250,2\n2.500,4\n", [[0], [1.25], [2.5]]),
        ("1850,2010\n3000,4000\n", [[1850], [3000]]),
        ("a,y\nmm,1\nMM,2\nii,3\nII,5\n", [[0, 1], [0, 1], [1, 0], [1, 0]]),
        ("0 0 | 0\n0 1 | 1\n1 0 | 1\n", [[0, 0], [0, 1], [1, 0]]),
        ("0 0 -> 0\n0 1 -> 1\n1 0 -> 1\n", [[0, 0], [0, 1], [1, 0]]),
    ],
)
def test_layouts(read, text, x):
    assert read(text).x.tolist() == x


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("a,b\n", "no rows follow"),
        ("1\n2\n3\n", "two columns"),
        ("a,y,\n1,4,1\n2,6,\n3,8,7\n", "column 3 has values .* Decimal commas"),
        ("a,b,y\n1,2,3\n4,5\n6,7,8\n", "line 3 has 2 cells"),
        ("a,y\n5,4,1\n2,6,6\n", "line 2 has 3 cells.*Decimal commas"),
        ("a;y\n1,234;1\n2,345;2\n", "line 2, column 'a'.*--decimal"),
        ("name,400,410,420\n1,2,3,4\n5,6,7,8\n", "--header"),
        ("t,400,410,420\ns,nm,nm,nm\n1,2,3,4\n2,5,6,7\n3,1,1,2\n", "--header"),
        ("a;y\n30;640\n60;1.250\n90;1.785\n", "line 3, column 'y'.*--decimal"),
        ("a,y\n30,640\n60,1.200\n90,1.785\n", "line 3, column 'y'.*--decimal"),
        ("a,y\n30,96.000 €\n60,180.500 €\n", "line 2, column 'y'.*--decimal"),
        ("a,y\n$3,1\n€4,2\n$5,3\n", "'a' mixes . and €"),
        ("a,y\n30%,1\n0.4,2\n50%,3\n", "'a' mixes percentages"),
        ("a,y\n1,K\n2,Na\n3,K\n4,Na\n", "'Na' counts as missing"),
        ("a,y\n?,1\n2,NA\n", "no row is complete"),
        ("a,y\n1,p\n2,q\n3,r\n", "--target"),
        ('a,y\n1,"x\n2,y\n3,x\n4,y\n', "never closed"),
    ],
)
def test_refusals_name_the_cause(read, text, message):
    with pytest.raises(harness.InputError, match=message):
        read(text)


@pytest.mark.parametrize("name", ["t.csv", "t.xlsx", "t.parquet"])
def test_a_binary_file_is_refused(tmp_path, name):
    (tmp_path / name).write_bytes(bytes(range(256)) * 20)
    with pytest.raises(harness.InputError, match=name):
        harness.read_data(tmp_path / name)


def test_an_option_settles_an_ambiguity(read):
    assert read("a;y\n1,234;1\n2,345;2\n", decimal="comma").x[0, 0] == 1.234
    assert read("a;y\n1,234;1\n2,345;2\n", decimal="point").x[0, 0] == 1234
    assert read("name,400,410,420\n1,2,3,4\n5,6,7,8\n", header=True).target == "420"
    assert read("a;y\n640;1\n1.250;2\n", decimal="comma").x[1, 0] == 1250


def test_holdout_is_stratified_and_scaled_by_the_training_rows():
    x = np.random.default_rng(0).normal(5, 3, (100, 2))
    problem = make_setup(data=(x, ["a"] * 80 + ["b"] * 20), holdout=0.2).problem
    assert (problem.holdout[1].size, problem.holdout[1].sum()) == (20, 4)
    np.testing.assert_allclose([problem.x.mean(axis=1), problem.x.std(axis=1)], [[0, 0], [1, 1]], atol=1e-12)
    assert abs(problem.holdout[0].mean(axis=1)).min() > 1e-3


def test_held_out_rmse_is_in_the_targets_units():
    x = np.random.default_rng(0).normal(size=(200, 1))
    y = 1000 * x[:, 0] + np.random.default_rng(1).normal(0, 50, 200)
    runs = harness.sweep(
        data=(x, y), holdout=0.5, output="linear", widths=1, depths=0, lrs=0.1, seeds=1, steps=200
    ).runs
    assert 40 < runs.holdout_rmse[0] < 60


MARKS = "Name,Hours,Sleep,Mark\nAl,1,5,40\nBo,2,6,50\nCy,3,7,55\nDi,4,6,70\nEd,5,8,81\n"


@pytest.mark.parametrize(
    ("ending", "rows"),
    [
        ("Average,3,6.4,59.2", 5),
        ("Mean:,3,6,59", 5),
        ("Total,15,32,296", 5),
        ("Total,15,32,296\nAverage,3,6.4,59.2", 5),
        ("Summe,15,32,296\nMittelwert,3,6.4,59.2", 5),
        ("Max,5,8,81\nMean,3,6.4,59.2\nSD,1.58,1.14,16.3", 5),
        ("Total,15,,59.2", 5),
        ("Max,5,8,81", 6),
        ("SD,1,5,41", 6),
        ("Flo,3,6.4,59.2", 6),
        ("Mean,5,5,90", 6),
    ],
)
def test_rows_that_sum_up_the_table_are_no_examples(read, ending, rows):
    found = read(MARKS + ending)
    assert len(found.x) == rows
    assert bool(found.notices) == (rows == 5)


def test_subtotals_are_no_examples_but_a_category_called_total_is(read):
    text = "site,a,y\nN,1,2\nN,2,5\nN Total,3,7\nS,4,1\nS,6,3\nS Total,10,4\nGrand Total,13,11\n"
    assert read(text, features=["a"]).x.ravel().tolist() == [1, 2, 4, 6]
    assert len(read("loss,a,y\npart,1,2\ntotal,1,2\npart,3,7\ntotal,3,7\npart,6,3\n").x) == 5


@pytest.mark.parametrize(
    "above", ["# time V\n", "Rate 1000\nGain 10\n\ntime V\n", "# 10 Hz\ntime V\n", "#rate 10\ntime V\n"]
)
def test_an_instruments_header_is_found(read, above):
    found = read(above + "".join(f"0.{n} {n * n}\n" for n in range(9)))
    assert (found.features, found.target, len(found.x), found.dropped_rows) == (("time",), "V", 9, 0)


@pytest.mark.parametrize("labels", [("AA", "Aa", "aa"), ("+", "++", "-")])
def test_labels_that_look_like_typing_slips_are_kept(read, labels):
    assert read("a,y\n" + "".join(f"{n / 2},{labels[n % 3]}\n" for n in range(9))).classes == labels


def test_joined_labels_are_reported(read):
    assert read("a,y\n1,yes\n3,yes\n5,no\n4,no\n2,No\n").notices == ("In column 'y', read 'No' as 'no'.",)


def test_a_merged_cell_counts_in_each_of_its_rows(tmp_path):
    book = openpyxl.Workbook()
    for row in [["Trial"], ["site", "dose", "y"], ["N", 1, 2], [None, 2, 5], ["S", 3, 1], [None, 4.5, 7], []]:
        book.active.append(row)
    for cells in ("A1:C1", "A3:A4", "A5:A7", "B6:B7", "H2:H4"):
        book.active.merge_cells(cells)
    book.save(tmp_path / "t.xlsx")
    found = harness.read_data(tmp_path / "t.xlsx")
    assert found.x.tolist() == [[1, 0, 1], [1, 0, 2], [0, 1, 3], [0, 1, 4.5]]


FRAME = pd.DataFrame({"a": [1.5, 2, 4], "b": [0.1, 0.2, 0.7]})


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ((FRAME, FRAME.b), {}, "still holds the target"),
        ((FRAME[["a"]], FRAME.b[::-1]), {}, "different orders"),
        ((FRAME.a, FRAME.b), {}, "one row or one column"),
        (pd.DataFrame(np.eye(3)), {"target": 2}, "name as text"),
    ],
)
def test_ambiguous_arrays_are_refused(source, options, message):
    with pytest.raises(harness.InputError, match=message):
        harness.read_data(source, **options)


def test_a_masked_cell_is_missing():
    found = harness.read_data((np.ma.masked_equal([[1], [-999], [3]], -999), [0.1, 0.2, 0.4]))
    assert (found.x.tolist(), found.dropped_rows) == ([[1], [3]], 1)


def test_a_mostly_empty_column_costs_no_rows_unless_asked_for(read):
    text = "Hours,Notes,Mark\n" + "".join(f"{n / 2},{'resit' * (n < 2)},{40 + n}\n" for n in range(16))
    found = read(text)
    assert (len(found.x), found.left_out) == (16, {"Notes": "mostly empty"})
    assert len(read(text, features=["Hours", "Notes"]).x) == 2


def test_scaling_does_not_round_by_the_tables_order_in_memory():
    """Or a stored sweep would take its own data for other data."""
    dataset = harness.read_data(pd.DataFrame(np.random.default_rng(0).normal(size=(500, 4))))
    by_rows, by_columns = (replace(dataset, x=np.array(dataset.x, order=order)) for order in "CF")
    assert make_setup(data=by_rows).problem.digest() == make_setup(data=by_columns).problem.digest()


def test_numbers_with_a_unit_settle_the_decimal_mark_as_bare_ones_do(read):
    assert read("mass;y\n1,25 kg;1\n2,5 kg;2\n0,125 kg;3\n").x.ravel().tolist() == [1.25, 2.5, 0.125]
    with pytest.raises(harness.InputError, match="line 2, column 'mass': 1,250 could be a decimal or"):
        read("mass;y\n1,250 kg;1\n2,500 kg;2\n3,125 kg;3\n")


def test_numbers_with_a_unit_have_no_say_in_other_columns(read):
    assert read('a,size,y\n1.125,"1,5 l",1\n2.375,"0,5 l",2\n1.625,"2 l",3\n').x[0].tolist() == [1.125, 1.5]
    with pytest.raises(harness.InputError, match=r"120\.000 could be"):
        read("km;engine;y\n120.000;1.6 TDI;1\n95.000;2.0 TDI;2\n10.500;1.9 TDI;3\n")


def test_a_target_is_refused_beside_several_outputs():
    x = pd.DataFrame({"a": [2, 2, 0, 1], "b": [0.1, 0.4, 0.2, 0.9]})
    with pytest.raises(harness.InputError, match="y's columns are the targets"):
        harness.read_data((x, np.eye(4)[:, :2]), target="a")


def test_a_dataset_of_numbers_is_told_what_softmax_needs():
    dataset = harness.read_data((np.eye(6), [0, 1, 2, 0, 1, 2]))
    with pytest.raises(harness.InputError, match="task classification"):
        make_setup(data=dataset, output="softmax")


def test_a_null_character_in_a_label_is_invisible(read):
    assert read("a,y\n1.5,big cat\n2,big\0 cat\n3,dog\n4,dog\n").y.tolist() == [0, 0, 1, 1]
