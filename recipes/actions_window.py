"""X-CLIP on crops one at a time, as foreact runs it, against its own window of eight frames.

    python -m recipes.actions_window JHMDB

Both see the same crops along the true tubes of split 1's training clips, about four a second.
"""

import sys
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import torch
from transformers import AutoImageProcessor, XCLIPModel

import foreact
from foreact.actions.config import MARGIN
from foreact.actions.large.encoder import XCLIP, LargeEncoder
from foreact.cli.progress import Bars
from foreact.core.arrays import Floats, Image, Ints
from foreact.data.holdout import film_of
from foreact.video.pictures import square_crop

ONE_CLIP_IN, ONE_FRAME_IN, WINDOW = 3, 8, 8
PENALTY = 0.03


def held_out_scores(looks: Floats, truth: Ints, films: np.ndarray) -> Floats:
    """Kernel ridge regression, with each film scored by a fit to the others."""
    looks = (looks - looks.mean(0)) / (looks.std(0) * np.sqrt(looks.shape[1]))
    lengths = np.square(looks).sum(1)
    kernel = np.exp(-0.4 * (lengths[:, None] + lengths - 2 * looks @ looks.T))
    inverse = np.linalg.inv(kernel + PENALTY * np.eye(len(looks)))
    scores = np.eye(truth.max() + 1)[truth]
    weights = inverse @ scores
    for film in set(films):
        own = np.flatnonzero(films == film)
        scores[own] -= np.linalg.solve(inverse[np.ix_(own, own)], weights[own])
    return scores


@torch.no_grad()
def main(jhmdb: Path) -> None:
    dataset, encoder = foreact.Dataset(jhmdb), LargeEncoder(XCLIP, Bars())
    graph, network = encoder.crops("cpu"), XCLIPModel.from_pretrained(XCLIP).eval().bfloat16()
    processor = AutoImageProcessor.from_pretrained(XCLIP)
    mean, spread = torch.tensor(processor.image_mean), torch.tensor(processor.image_std)

    def single(crops: list[Image]) -> Floats:
        return np.mean([graph(crop)[0] for crop in crops], 0)

    def window(crops: list[Image]) -> Floats:
        padded = np.array(crops)[np.linspace(0, len(crops) - 1, WINDOW).round().astype(int)]
        pixels = ((torch.tensor(padded) / 255 - mean) / spread).permute(0, 3, 1, 2).bfloat16()
        frames = network.visual_projection(network.vision_model(pixels).pooler_output)
        return network.mit(frames[None]).pooler_output[0].float().numpy()

    videos = dataset.split("split1", val_share=0).train[::ONE_CLIP_IN]
    looks, spent_s = defaultdict(list), defaultdict(float)
    for video in Bars().over(videos, "Encoding", len(videos)):
        pairs = list(zip(dataset.open(video), dataset.boxes(video).boxes, strict=True))
        side = encoder.facts.crop_side
        crops = [square_crop(f.image, box, MARGIN, side) for f, box in pairs[::ONE_FRAME_IN]]
        for encode in (single, window):
            started = time.process_time()
            look = encode(crops)
            spent_s[encode.__name__] += time.process_time() - started
            looks[encode.__name__].append(look / np.linalg.norm(look))

    labels = [video.split("/")[0] for video in videos]
    truth = np.array([dataset.actions.index(label) for label in labels])
    films = np.array(list(map(film_of, videos, labels, strict=True)))
    names = encoder.phrases("person", dataset.actions)
    for name, vectors in looks.items():
        trained = held_out_scores(np.array(vectors), truth, films).argmax(1) == truth
        by_words = (np.array(vectors) @ names.T).argmax(1) == truth
        print(
            f"{name}: {len(videos)} clips, {100 * trained.mean():.1f}% right with a head, "
            f"{100 * by_words.mean():.1f}% by words, {1000 * spent_s[name] / len(videos):.0f} ms"
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
