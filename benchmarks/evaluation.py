"""What `evaluate` adds to decoding and streaming the same J-HMDB training clips, in one process."""

import sys
import tempfile
from pathlib import Path

import foreact
from benchmarks.timing import real_data, times_s

ONE_CLIP_IN = 40
REPEATS = 2


def main(name: str = "default") -> None:
    whole, model = foreact.Dataset(real_data("jhmdb")), foreact.load_model(name)
    videos = whole.split("split1", val_share=0).train[::ONE_CLIP_IN]

    def stream_all() -> None:
        for video in videos:
            stream = foreact.Stream(model)
            for frame in whole.open(video):
                stream.step(frame.image, frame.time_s)

    with tempfile.TemporaryDirectory() as folder:
        few = Path(folder)
        (few / "videos").symlink_to(whole.root.resolve() / "videos")
        rows = whole.box_table.filter(whole.box_table["video"].is_in(videos))
        rows.select("video", "frame", "x1", "y1", "x2", "y2", "label").write_csv(few / "boxes.csv")
        (few / "splits.csv").write_text("video,few\n" + "".join(f"{v},test\n" for v in videos))
        stream_s = min(times_s(stream_all, REPEATS))
        evaluate_s = min(times_s(lambda: foreact.evaluate(few, model, workers=1), REPEATS))
    print(f"{len(videos)} clips, {len(rows)} frames")
    print(f"decoding and Stream.step: {1000 * stream_s / len(rows):.2f} ms a frame")
    print(f"evaluate: {1000 * evaluate_s / len(rows):.2f} ms a frame, {evaluate_s / stream_s:.2f}x")


if __name__ == "__main__":
    main(*sys.argv[1:])
