import csv
import datetime
import gzip

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from foreact.core.errors import DataError
from foreact.data.csv_text import tidy_name, write_csv
from foreact.data.limits import first_text, read_text
from foreact.data.tables import LINE, SECONDS, read_table, write_table
from tests.support.labels import workbook

COLUMNS = {"video": pl.String, "start": SECONDS, "action": pl.String}
ROWS = [("café", 1.5, "pour water"), ("b", 83.5, "stir")]


def rows_of(path):
    return read_table(path, COLUMNS).select(*COLUMNS).rows()


@pytest.mark.parametrize(
    "text",
    [
        "video,start,action\ncafé,1.5,pour water\nb,83.5,stir",
        "\ufeffVideo;Start (s);ACTION\r\ncafé;1,5;pour water\r\nb;83,5;stir\r\n;;\r\n",
        "action\tvideo\tstart\rpour water\tcafé\t1.5\rstir\tb\t1:23.5\r",
        'My steps, "day 1\n\nvideo , start , action\n café , 1.5, "pour water"\n'
        "  \nb,0:01:23.5,stir\n",
        "sep=;\nvideo;start;action;\ncafe\u0301;15e-1;pour\xa0water;\nb;1:23,5;stir;\n",
        'video,note,start,action\ncafé,"two\nlines","1,5",pour water\nb,,"83,5",stir,,\n',
        "video|start|action\ncafé|１.５|pour water\nb|83.5|stir\n",
    ],
)
def test_a_table_as_people_type_it_reads_like_a_clean_one(write, text):
    assert rows_of(write("t.csv", text)) == ROWS


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8-sig"])
@pytest.mark.parametrize("action", ["niño", "crème brûlée", "på gång", "it’s €5", "Größe"])
def test_excels_encodings_give_the_same_names(write, encoding, action):
    text = "video,start,action\r\n" + "a,1,stir\r\n" * 300 + f"a,2,{action}\r\n"
    assert rows_of(write("t.csv", text.encode(encoding)))[-1] == ("a", 2, action)


@given(st.text(st.characters(codec="utf-8", exclude_characters="\ufeff")), st.integers(2, 20))
def test_utf8_is_never_taken_for_another_encoding(tmp_path_factory, text, pairs):
    path = tmp_path_factory.getbasetemp() / "text.txt"
    path.write_bytes(f"a,b\n{text}".encode())

    assert read_text(path) == f"a,b\n{text}"
    assert f"a,b\n{text}".startswith(first_text(path, 2 * pairs))


@pytest.mark.parametrize(
    ("header", "cell", "seconds"),
    [
        ("Start (mm:ss)", "1:30", 90),
        ("start [hh:mm:ss.ms]", "0:01:30.5", 90.5),
        ("start (hh:mm)", "1:30", 5400),
        ("start (ms)", "1500", 1.5),
        ("start_ms", "1500", 1.5),
        ("start (min)", "1.5", 90),
        ("start (min)", "1:30", 90),
        ("start (ms),start (s)", "1500,1.5", 1.5),
        ("start", "1.125", 1.125),
        *(("start", f'"1{a}012{b}5"', 1012.5) for a, b in (",.", ".,", "\xa0,")),
    ],
)
def test_a_header_names_its_unit(write, header, cell, seconds):
    assert rows_of(write("t.csv", f"video,{header},action\na,{cell},b")) == [("a", seconds, "b")]


def test_an_id_that_pandas_wrote_as_a_float_is_the_same_id(write):
    table = read_table(write("t.csv", "n,track\n0,1\n1,1.0\n2,\n3,1.05"), {}, {"track": pl.String})
    assert table["track"].to_list() == ["1", "1", None, "1.05"]


def test_packed_tables_and_workbooks_read_alike(write, tmp_path):
    packed = gzip.compress("video,start,action\ncafé,1.5,pour water\nb,83.5,stir".encode())
    book = workbook(tmp_path / "t.xlsx", [["Notes"]], [[], ["Steps"], list(COLUMNS), *ROWS])

    assert rows_of(write("t.csv.gz", packed)) == rows_of(book) == ROWS
    assert read_table(book, COLUMNS)[LINE].to_list() == [4, 5]


@pytest.mark.parametrize("style", ["mm:ss.0", "[h]:mm:ss.0", "h:mm:ss"])
def test_a_workbooks_times_are_seconds_unless_they_may_be_mistyped_hours(tmp_path, style):
    def book(time):
        with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
            sheet = book.add_worksheet()
            sheet.write_row(0, 0, list(COLUMNS))
            sheet.write_row(1, 0, ["b", "", "stir"])
            sheet.write_datetime(1, 1, time, book.add_format({"num_format": style}))
        return tmp_path / "t.xlsx"

    assert rows_of(book(datetime.time(0, 1, 23, 500_000))) == ROWS[1:]
    with pytest.raises(DataError, match="hours and minutes"):
        rows_of(book(datetime.time(1, 23)))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("video,action\na,b", ":1: no column 'start'"),
        ("Title\n\nvideo,start,action\n\na,soon,b", ":5: start is 'soon'"),
        ('video,start,action\na,1,"x\ny"\na,,b', ":4: start is empty"),
        ("video,start,action\na,1,b\na,1,5,b", ":3: 4 cells, but 3 columns"),
        ('video,start,action\na,1,"b\na,2,c', ":2: a quotation mark"),
        ("video,start,action\na,nan,b", ":2: start is 'nan'"),
        ("video,start,action\na,1:75,b", ":2: start is '1:75'"),
        ('video,start,action\na,"1,234",b', ":2: start is '1,234'. That mark may part thousands"),
        ("video;start;action\na;1,5;b\na;1.234;b", ":3: start is '1.234'"),
        ("video,start,Start,action\na,1,2,b", "two columns"),
        ("video;start;action\na;950;b\na;1.010;b", ":3: start is '1.010'. That mark"),
        ("video\tstart\taction\na\t950\tb\na\t1.010\tb", ":3: start is '1.010'. That mark"),
        ("video,start (mm:ss),action\na,1.30,b", ":2: start is '1.30'. Write mm:ss"),
        (b"video,start,action\na,1,\x8d\x81\n", "not text in UTF-8"),
    ],
)
def test_a_wrong_table_names_its_line_and_cause(write, text, message):
    with pytest.raises(DataError, match=message):
        rows_of(write("t.csv", text))


def test_two_sheets_of_labels_are_not_silently_halved(tmp_path):
    sheet = [list(COLUMNS), *ROWS]
    with pytest.raises(DataError, match="Sheet1 and Sheet2"):
        rows_of(workbook(tmp_path / "t.xlsx", sheet, sheet))


names = st.text("'=+-@\",;\t\n\r 1aé", min_size=1, max_size=6).map(tidy_name).filter(bool)


@given(st.lists(names, min_size=1, max_size=4), st.booleans())
def test_written_text_is_no_formula_and_comes_back_unchanged(tmp_path_factory, texts, by_polars):
    path, rows = tmp_path_factory.mktemp("csv") / "t.csv", [(t, -1.5, t) for t in texts]
    if by_polars:
        write_table(path, pl.DataFrame(rows, list(COLUMNS), orient="row"))
    else:
        write_csv(path, COLUMNS, rows)

    assert path.read_bytes().startswith(b"\xef\xbb\xbf") == ("é" in "".join(texts))  # for Excel
    with path.open(newline="", encoding="utf-8-sig") as file:
        assert not any(row["action"][0] in "=+-@\t\r" for row in csv.DictReader(file))
    assert rows_of(path) == rows


def test_a_failed_write_leaves_the_old_file(write):
    path = write("t.csv", "old")
    with pytest.raises(ZeroDivisionError):
        write_csv(path, ["n"], ([1 / n] for n in (1, 0)))
    assert [each.read_text() for each in path.parent.iterdir()] == ["old"]
