"""A damaged file either gives a data set that reads back, or our own error.

FOREACT_FUZZ=1000 tries that many damages of each sample.
"""

import io
import os
import random
import re
import zipfile

import pytest

from foreact.core.errors import ForeactError
from foreact.data.dataset import Dataset
from foreact.data.features import FeatureStore
from foreact.jobs.import_ import import_labels
from tests.support import labels as scene

TRIES = int(os.environ.get("FOREACT_FUZZ", "20"))
SPOILERS = [b"", b"-1", b"0", b"1e99", b"nan", b"99999", b"null", b'"', b"\n", b"\t", b",", b"\xff"]
SPOILERS += [b"[]", b"{x}", b"../", b"0.0001", b"\0", b" ", b"9" * 300, "²".encode()]


def zipped(files):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content)
    return data.getvalue()


def workbook_parts():
    book = zipfile.ZipFile(scene.workbook(io.BytesIO(), [scene.SEGMENT_HEADER, *scene.SEGMENTS]))
    return {name: book.read(name) for name in book.namelist() if not name.startswith("docProps")}


SAMPLES = {
    **{name: {name: text} for name, text in (scene.WITH_BOXES | scene.WITH_SEGMENTS).items()},
    "coin": {"COIN.json": scene.COIN},
    "zip": {"export.zip": zipped({"steps.csv": scene.WITH_SEGMENTS["steps.csv"]})},
    "workbook": workbook_parts(),
    "clips": {"clips.csv": "video,label,split\nkitchen,stir,train\n"},
    "mot": {
        "gt/gt.txt": scene.MOT,
        "gt/labels.txt": "person\ncar\n",
        "seqinfo.ini": "[Sequence]\nname=kitchen\nframeRate=10\nimWidth=160\nimHeight=100\n",
    },
    "ava": {"ava.csv": scene.AVA, "names.pbtxt": scene.AVA_NAMES, "excluded.csv": "kitchen,0001\n"},
    "jaad": {
        "annotations/kitchen.xml": scene.cvat(
            scene.cvat_track("ped", scene.cvat_box(1, id="1b", action="walking", cross="crossing"))
        ),
        "split_ids/default/test.txt": "kitchen\n",
    },
    "yowo": {
        "labels/stir/kitchen/00001.txt": "7 10 20 39 79\n7 100 10 139 89\n",
        "labels/stir/kitchen/00002.txt": "7 10 20 39 79\n",
        "testlist.txt": "labels/stir/kitchen/00001.txt\n",
    },
    "frame lists": {
        "groundTruth/kitchen.txt": "SIL\npour\npour\nstir\n",
        "splits/test.split1.bundle": "kitchen.txt\n",
    },
    "epic-kitchens": {
        "training.csv": "0,kitchen,3,30,0,0,0\n1,kitchen,40,60,1,0,1\n",
        "actions.csv": "id,verb,noun,action\n0,0,0,take tap\n1,1,0,put tap\n",
    },
    "assembly101": {
        "fine-grained-annotations/validation.csv": "video,start_frame,end_frame,action_cls,"
        "verb_cls,noun_cls,toy_name,is_shared\nkitchen,6,9,pick a,pick,a,suv,0\n",
        "coarse-annotations/coarse_labels/assembly_kitchen.txt": "000\t0060\tattach wheel\t\n",
        "coarse-annotations/coarse_splits/val_coarse_assembly.txt": "assembly_kitchen.txt\t\t"
        "shared\ta01\tsuv\n",
    },
}
TYPED_FOLDER = {
    "boxes.csv": scene.WITH_BOXES["boxes.csv"],
    "segments.csv": scene.WITH_SEGMENTS["steps.csv"] + "hall,0,90,stir,1\n",
    "splits.csv": "video,mine\nkitchen,test\nhall,train\n",
    "dataset.json": '{"videos": {"kitchen": {"rate": 10, "labelled": [[0, 30, 5]]}}}',
    "features.json": '{"rate": 2, "offset": 0.5, "encoder": "mine"}',
}


def damaged(data, rng):
    pieces = re.split(rb"([\w.]+)", data)
    for _ in range(rng.choice([1, 1, 2, 4])):
        place = min(rng.randrange(len(pieces)), rng.randrange(len(pieces)))
        place |= place + 1 < len(pieces) and rng.random() < 0.8  # mostly words and numbers
        pieces[place] = rng.choice(SPOILERS if rng.random() < 0.7 else pieces)
    return b"".join(pieces)[: rng.randrange(len(data)) if rng.random() < 0.1 else None]


def versions(name, sample):
    """The sample whole, and then with one of its files damaged."""
    files = {key: text.encode() if isinstance(text, str) else text for key, text in sample.items()}
    yield files
    for number in range(TRIES):
        rng = random.Random(f"{name} {number}")
        key = rng.choice(list(files))
        yield files | {key: damaged(files[key], rng)}


def read_whole(root):
    data = Dataset(root)
    data.split()
    for video in data.videos:
        data.labelled_frames(video)
        if data.has_boxes:
            data.boxes(video).tubes()


@pytest.mark.parametrize("name", SAMPLES)
def test_a_damaged_label_file(write, tmp_path, videos, name):
    for number, files in enumerate(versions(name, SAMPLES[name])):
        for key, data in ({"t.xlsx": zipped(files)} if name == "workbook" else files).items():
            write(f"{number}/{key}", data)
        known = {"size": (160, 100)} if number % 5 else {"videos": videos}
        try:
            import_labels(tmp_path / f"in/{number}", out=tmp_path / str(number), fps=10, **known)
        except ForeactError:
            assert number, "the whole sample must import"
            assert not (tmp_path / str(number)).exists()
        else:
            read_whole(tmp_path / str(number))


def test_a_damaged_data_set_folder(write, tmp_path):
    for number, files in enumerate(versions("folder", TYPED_FOLDER)):
        for key, data in files.items():
            write(key, data)
        try:
            read_whole(tmp_path / "in")
            FeatureStore(tmp_path / "in").info()
        except ForeactError:
            assert number, "the whole sample must be read"
