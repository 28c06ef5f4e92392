"""A review's state: the model's bouts, and the edits made to them, which are saved as they come."""

import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field

from foreact.core.checksums import checksum, set_aside
from foreact.core.errors import DataError
from foreact.core.stored import read_stored
from foreact.core.tube import PERSON
from foreact.core.writing import check_unused, explaining_full_disk, write_whole
from foreact.data.csv_text import tidy_name
from foreact.jobs.review.bouts import SHORTEST_S, ReviewBout, in_order, placed, proposed
from foreact.jobs.review.dataset import FILES, VideoLabels, add_video, labels_of, write_tables
from foreact.jobs.review.footage import SCENE, Footage

JOURNAL = "review.json"
FORMAT = 1
LONGEST_NAME = 100


class Edit(BaseModel):
    """`new` takes the place of `old`, and of whatever else it overlaps."""

    model_config = ConfigDict(extra="forbid")

    old: ReviewBout | None = None
    new: list[ReviewBout] = Field(min_length=1, max_length=2)

    @property
    def video(self) -> str:
        return self.new[0].video


class Journal(BaseModel):
    format: int = FORMAT
    runs: dict[str, str] = {}  # by video: the checksum of the results that its edits are of
    files: dict[str, str] = {}  # each table's checksum, as it was written
    edits: list[Edit] = []


class Session:
    def __init__(self, footage: Iterable[Footage], out: Path) -> None:
        self.footage, self.out = {each.name: each for each in footage}, out
        self._journal = self._read_journal()
        self.version = 0  # counts the changes, so that a second tab cannot edit what is gone
        self._proposed: dict[str, list[ReviewBout]] = {name: [] for name in self.footage}
        for bout in in_order([b for each in self.footage.values() for b in proposed(each)]):
            self._proposed[bout.video].append(bout)
        self._guessed = sorted({b.action for each in self.footage.values() for b in each.bouts})
        self.bouts = {name: self._replayed(name, self.edits) for name in self.footage}
        self._labels = {
            name: labels
            for name in self._journal.runs
            if (labels := labels_of(self.footage[name], self.bouts[name]))
        }

    @property
    def edits(self) -> list[Edit]:
        return self._journal.edits

    @property
    def actions(self) -> list[str]:
        """Those in use come first, in the order of their first use, so that each keeps its key."""
        used = (b.action for edit in self.edits for b in edit.new if b.verdict == "labelled")
        return list(dict.fromkeys([*filter(None, used), *self._guessed]))

    def queue(self) -> list[ReviewBout]:
        every = (bout for own in self.bouts.values() for bout in own)
        return sorted(every, key=lambda bout: (bout.rank, bout.video, bout.track, bout.start))

    def apply(self, edit: Edit) -> list[ReviewBout]:
        """The new bouts, with their actions spelt as they were saved."""
        edit = Edit(old=edit.old, new=[self._checked(bout, edit.video) for bout in edit.new])
        self._save([*self.edits, edit], edit.video)
        return edit.new

    def undo(self) -> Edit:
        if not self.edits:
            raise DataError("There is nothing to undo.")
        *earlier, last = self.edits
        self._save(earlier, last.video)
        return last

    def _checked(self, bout: ReviewBout, video: str) -> ReviewBout:
        footage = self.footage.get(bout.video)
        if not footage or bout.video != video or bout.track not in (SCENE, *footage.people):
            raise DataError(f"{bout.video}: has no track {bout.track!r} here. Load the page again.")
        if not bout.start < bout.stop <= footage.frames:
            raise DataError("A bout must end after it starts, and within its video.")
        person = footage.people.get(bout.track)
        if person and not len(person.during(bout.start, bout.stop).frames):
            raise DataError(f"Person {bout.track} is not in view then. Choose another moment.")
        if bout.verdict != "labelled":
            return bout
        name = " ".join(tidy_name(bout.action or "").split())
        if not name or len(name) > LONGEST_NAME:
            raise DataError(f"Name the action, in at most {LONGEST_NAME} letters.")
        if name.casefold() == PERSON:
            raise DataError(f"{PERSON!r} stands for no action. Choose None of these.")
        known = {action.casefold(): action for action in reversed(self.actions)}
        return bout.changed(action=known.get(name.casefold(), name))

    def _replayed(self, video: str, edits: Sequence[Edit]) -> list[ReviewBout]:
        bouts, shortest = self._proposed[video], self.footage[video].frames_in(SHORTEST_S)
        for edit in (edit for edit in edits if edit.video == video):
            if old := edit.old:
                bouts = [b for b in bouts if (b.track, b.start) != (old.track, old.start)]
            for new in edit.new:
                bouts = placed(bouts, new, shortest)
        return bouts

    def _save(self, edits: list[Edit], video: str) -> None:
        """Nothing changes here unless the disk has taken it."""
        bouts, footage = self._replayed(video, edits), self.footage[video]
        labels = {name: each for name, each in self._labels.items() if name != video}
        if own := labels_of(footage, bouts):
            labels[video] = own
        runs = {edit.video: self.footage[edit.video].checksum for edit in edits}
        with explaining_full_disk(self.out):
            if not (self.out / JOURNAL).exists():  # it marks the folder as a review's
                self._write_journal(self._journal)
            if own:
                add_video(self.out, footage)
            self._write(labels, Journal(runs=runs, edits=edits))
        self.bouts[video], self._labels, self.version = bouts, labels, self.version + 1

    def _write(self, labels: dict[str, VideoLabels], journal: Journal) -> None:
        with tempfile.TemporaryDirectory(prefix=".", dir=self.out) as scratch:
            write_tables(Path(scratch), labels)
            drafts = {path.name: path for path in Path(scratch).iterdir()}
            journal.files = {name: checksum(path) for name, path in drafts.items()}
            present, ours = [self.out / n for n in FILES if (self.out / n).exists()], self._journal
            set_aside([p for p in present if checksum(p) != ours.files.get(p.name)], self.out)
            self._write_journal(journal)
            for name in FILES:
                if name in drafts:
                    drafts[name].replace(self.out / name)
                else:
                    (self.out / name).unlink(missing_ok=True)

    def _write_journal(self, journal: Journal) -> None:
        write_whole(self.out / JOURNAL, journal.model_dump_json().encode() + b"\n")
        self._journal = journal

    def _read_journal(self) -> Journal:
        path, elsewhere = self.out / JOURNAL, "start another review with a new --out."
        if not path.is_file():
            check_unused(self.out)
            return Journal()
        journal = read_stored(path, Journal, FORMAT, DataError, f"Restore it, or {elsewhere}")
        for video in dict.fromkeys(edit.video for edit in journal.edits):
            if video not in self.footage or self.footage[video].checksum != journal.runs.get(video):
                raise DataError(
                    f"{self.out}: holds a review of {video}, whose run has changed or is not "
                    f"here. The data set can still be trained on. To go on, {elsewhere}"
                )
        return journal
