"""CSV files as people save them: each gives the right rows, or an error that names the cause."""

import gzip

import numpy as np
import pytest

import minitf as tf

CsvDataset, make_csv_dataset = (
    tf.data.experimental.CsvDataset,
    tf.data.experimental.make_csv_dataset,
)
CLEAN = b'id,text,x\n1,plain,0.5\n2,"a, ""b""\nc",1e3\n'
COLUMNS = {"id": [1, 2], "text": [b"plain", b'a, "b"\nc'], "x": [0.5, 1000]}


@pytest.fixture
def saved(tmp_path):
    def save(*texts):
        paths = [tmp_path / f"{number}.csv" for number in range(len(texts))]
        for path, text in zip(paths, texts):
            path.write_bytes(text)
        return list(map(str, paths))

    return save


@pytest.fixture
def read(saved):
    def read(*texts, **options):
        rows = make_csv_dataset(saved(*texts), 9999, num_epochs=1, shuffle=False, **options)
        return {name: column.numpy().tolist() for name, column in next(iter(rows)).items()}

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        b"\xef\xbb\xbf" + CLEAN,
        CLEAN.rstrip(),
        b"\n" + CLEAN.replace(b"5\n", b"5\n\n") + b"\n\n",
        CLEAN.replace(b"x\n", b"x\r\n").replace(b"5\n", b"5\r\n"),
        CLEAN.replace(b"x\n", b"x\r").replace(b"5\n", b"5\r"),
    ],
    ids=["clean", "BOM", "no last line end", "empty lines", "CRLF", "CR"],
)
@pytest.mark.parametrize("ignore_errors", [False, True])
def test_the_same_table_in_other_forms(read, text, ignore_errors):
    assert read(text, ignore_errors=ignore_errors) == COLUMNS


@pytest.mark.parametrize(
    "texts, cause",
    [
        ([b"label,text\n1,good\n0,fine, but long\n"], "0.csv, line 3: Expect 2 fields but have 3"),
        ([b"a,b,c\n1,2,3\n1,2\n"], "line 3: Expect 3 fields but have 2"),
        ([b'a,b\n1,"open\n2,b\n'], "line 2: .*quote"),
        ([b"a,b\n1,2\n", b"b,a\n20,10\n"], r"1.csv, line 1: its columns are \['b', 'a'\]"),
        ([b"a,a,b\n1,2,3\n"], r"\['a'\] are repeated"),
        ([b"a;b\n1;2\n"], "field_delim ';'"),
        (["a,b\n1,2\n".encode("utf-16")], "UTF-16"),
        ([b"K\xf6ln,b\n1,2\n"], "`encoding`"),
        ([b"a\n" + b"1\n" * 700 + b"0.5\n"], "line 702: b'0.5' is not a valid int32"),
        ([b""], "no header"),
    ],
)
def test_a_faulty_table_is_refused(read, texts, cause):
    with pytest.raises(ValueError, match=cause):
        read(*texts)


def test_a_long_row_is_refused_even_if_its_last_column_is_not_selected(read):
    with pytest.raises(ValueError, match="line 2"):
        read(b"a,b,c\n1,000,2,3\n", select_columns=["b"])


def test_ignore_errors_drops_only_the_faulty_rows(read):
    text = b'a,b\n1,x\n2,x,y\nthree,x\n4,"q"r\n5,"x\ny"\n'
    found = read(text, column_defaults=[0, ""], ignore_errors=True)
    assert found == {"a": [1, 5], "b": [b"x", b"x\ny"]}


def test_strings_are_the_files_own_bytes(read):
    assert read(b"K\xf6ln,n\nK\xf6ln,1\n", encoding="latin-1") == {"Köln": [b"K\xf6ln"], "n": [1]}
    assert read(b"a\n" + b"x" * 200_000) == {"a": [b"x" * 200_000]}


def test_dtypes_are_the_narrowest_that_fit(saved):
    files = saved(b"a,b,c,d,e,f\n1,1,1,1,1,\n", b"a,b,c,d,e,f\n2,9999999999,.5,1e99,1_0,\n")
    kinds = [spec.dtype.name for spec in make_csv_dataset(files, 1).element_spec.values()]
    assert kinds == ["int32", "int64", "float32", "float64", "string", "string"]


def test_the_usual_options(read):
    text = gzip.compress(b"a\n" + b"1\n" * 150 + b"0.5\n")
    hints = {"num_parallel_reads": 1, "prefetch_buffer_size": 1, "sloppy": True}
    assert read(text, num_rows_for_inference=None, compression_type="GZIP", **hints)["a"][-1] == 0.5


def test_a_shuffle_also_shuffles_the_files(saved):
    files = saved(*[b"a\n" + b"%d\n" % label * 50 for label in range(4)])
    datasets = [
        make_csv_dataset(files, 1, shuffle_buffer_size=9, shuffle_seed=n) for n in range(12)
    ]
    assert {int(next(iter(rows))["a"][0]) for rows in datasets} == {0, 1, 2, 3}


def test_an_empty_line_in_one_column_is_a_missing_value(saved):
    assert list(CsvDataset(saved(b"1\n\n3\n"), [-1]).as_numpy_iterator()) == [(1,), (-1,), (3,)]
    assert tf.io.decode_csv(["1", ""], [-1])[0].numpy().tolist() == [1, -1]


def test_the_rows_before_a_fault_are_given(saved):
    rows = iter(CsvDataset(saved(b"1,2,3\n4,5,\n"), [tf.int32, tf.int32], exclude_cols=[1]))
    assert np.array(next(rows)).tolist() == [1, 3]
    with pytest.raises(tf.errors.InvalidArgumentError, match="line 2: a required field"):
        next(rows)


def test_an_open_quote_does_not_swallow_the_next_record():
    with pytest.raises(tf.errors.InvalidArgumentError, match="quoted field"):
        tf.io.decode_csv(['1,"a', 'b"'], [0, ""])
