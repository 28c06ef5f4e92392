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
        (b"video,start,action\na,1,caf\xe9\n", ":2: not UTF-8"),
        ("video,start,action\na,1,b\n".encode("utf-16"), ":1: not UTF-8"),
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

    with path.open(newline="", encoding="utf-8") as file:
        assert not any(row["action"][0] in "=+-@\t\r" for row in csv.DictReader(file))
    assert rows_of(path) == rows


def test_a_failed_write_leaves_the_old_file(write):
    path = write("t.csv", "old")
    with pytest.raises(ZeroDivisionError):
        write_csv(path, ["n"], ([1 / n] for n in (1, 0)))
    assert [each.read_text() for each in path.parent.iterdir()] == ["old"]
