"""Past a limit, a file is refused quickly and in little memory."""

import gzip
import subprocess
import sys
import zipfile

import pytest
import xlsxwriter

from foreact.core.errors import DataError
from tests.support import labels as scene

MEMORY_CAP = 2**30
CAPPED = f"""
import resource, sys
from foreact.core.errors import DataError
from foreact.jobs.import_ import import_labels
resource.setrlimit(resource.RLIMIT_DATA, ({MEMORY_CAP}, {MEMORY_CAP}))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
for path in sys.argv[1:]:
    try:
        print(import_labels(path, out=path + ".out", size=(9, 9)).formats)
    except DataError as error:
        print(error)
"""


def zeros_zip(path, megabytes):
    archive = zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1)
    with archive, archive.open("annotations.xml", "w") as member:
        for _ in range(megabytes):
            member.write(bytes(2**20))
    return path


def far_cell(path):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "video")
        sheet.write("XFD1000000", "x")
    return path


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")
def test_each_limit_is_refused_under_a_cap_on_memory(write):
    header, start = "video,start,end,action\n", "<annotations>"
    huge = write("huge.csv", header + "a,0,1,b\n" * 200_000)
    with huge.open("ab") as file:
        file.truncate(5 * 2**30)  # sparse, so it takes no room
    packed_rows = gzip.compress(header.encode()) + gzip.compress(b"\n" * 10**6) * 26
    packed_boxes = gzip.compress(start.encode()) + gzip.compress(b"<box/>" * 10**6) * 26
    entities = '<!DOCTYPE a [<!ENTITY x "xx"><!ENTITY y "&x;&x;">]><annotations>&y;</annotations>'
    endless = scene.label_studio(scene.rectangle(scene.key(1), scene.key(99_000_000)))
    cases = {
        huge: "4,294,967,296 bytes",
        write("rows.csv.gz", packed_rows): "25,000,000 rows",
        write("boxes.xml.gz", packed_boxes): "25,000,000 boxes",
        write("classes.csv", header + "".join(f"a,0,1,{n}\n" for n in range(20_001))): "classes",
        write("deep.xml", start + "<a>" * 10**6): "32 levels",
        write("entities.xml", entities): "DOCTYPE",
        write("deep.json", '{"database":' + "[" * 10**6): "nested too deeply",
        write("size.xml", scene.WITH_BOXES["cvat.xml"].replace(">160<", ">99999<")): "32768",
        write("endless.json", endless): "25,000,000 boxes",
        write(
            "memo.pkl", b"\x80\x04]r\xff\xff\xff\x7f\x96\xff\xff\xff\xff\x00\x00\x00\x00"
        ): "pickle",
        zeros_zip(huge.with_name("bomb.zip"), 300): "bytes when unpacked",
        far_cell(huge.with_name("far.xlsx")): "cells in a sheet",
    }
    done = subprocess.run([sys.executable, "-c", CAPPED, *cases], capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
    for (path, cause), line in zip(cases.items(), done.stdout.splitlines(), strict=True):
        assert path.name in line
        assert cause in line


@pytest.mark.parametrize(
    "name", ["../../../../escaped.xml", "..\\..\\escaped.xml", "{}/escaped.xml"]
)
def test_an_archive_cannot_write_outside_its_folder(tmp_path, imported, name):
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        archive.writestr(zipfile.ZipInfo(name.format(tmp_path)), scene.WITH_BOXES["cvat.xml"])

    with pytest.raises(DataError, match="points outside"):
        imported(tmp_path / "export.zip")
    assert [path.name for path in tmp_path.rglob("*")] == ["export.zip"]
