"""Small data sets of steps, with features whose meaning is known."""

import numpy as np

from foreact.data.csv_text import write_csv
from foreact.data.features import FeatureInfo, FeatureStore

RATE, WIDTH, STEP_S, PERIOD_S = 4, 12, 2, 5
RECIPES = {"tea": [0, 1, 3, 4], "coffee": [0, 2, 4, 3]}
QUICK = {
    "steps-compact": {"steps": 80, "folds": 3, "learning_rate": 0.02},
    "tempagg": {
        "spanning_snippets": (1,),
        "recent_s": (0.5,),
        "latent": 4,
        "hidden": 24,
        "dropout": 0.2,
        "epochs": 20,
        "batch": 16,
        "learning_rate": 0.01,
    },
}


def write_procedure(root, videos, *, shown=(0, STEP_S), columns=(), seed=0):
    """`videos` gives each name's goal, actions and part.

    An action lights its own feature during `shown`, in seconds from its start.
    """
    rng, store = np.random.default_rng(seed), FeatureStore(root)
    store.write_info(FeatureInfo(rate=RATE, encoder="lamps"))
    table = []
    for video, (goal, actions, _) in videos.items():
        rows = rng.normal(0, 0.3, (RATE * PERIOD_S * (len(actions) + 1), WIDTH))
        for place, action in enumerate(actions):
            start = PERIOD_S * place + 3 + rng.integers(4) / RATE
            first, stop = (round((start + edge) * RATE) for edge in shown)
            rows[first:stop, action] += 2
            labels = {"goal": goal, "verb": f"v{action % 2}", "noun": f"n{action // 2}"}
            labels["goal2"] = "begin" if place < 2 else "finish"
            table.append([video, start, start + STEP_S, f"a{action}", *map(labels.get, columns)])
        store.write(video, rows.astype(np.float32))
    write_csv(root / "segments.csv", ["video", "start", "end", "action", *columns], table)
    if all(part for _, _, part in videos.values()):
        write_csv(root / "splits.csv", ["video", "one"], [(v, p) for v, (*_, p) in videos.items()])
    return root


def write_recipes(root, columns=("goal", "goal2", "verb", "noun")):
    parts = ["train"] * 6 + ["val", "test", "test"]
    videos = {f"{g}{n}": (g, RECIPES[g], part) for g in RECIPES for n, part in enumerate(parts)}
    return write_procedure(root, videos, columns=columns)


def write_random_steps(root, shown):
    """Four actions in no order, so that only what is `shown` can foretell one."""
    rng, parts = np.random.default_rng(1), ["train"] * 12 + ["val"] + ["test"] * 10
    videos = {f"v{n}": (None, rng.integers(4, size=10), part) for n, part in enumerate(parts)}
    return write_procedure(root, videos, shown=shown)
