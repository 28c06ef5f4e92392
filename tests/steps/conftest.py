import pytest

import foreact
from tests.support.procedures import QUICK, write_recipes


@pytest.fixture(scope="session")
def recipes(tmp_path_factory):
    return write_recipes(tmp_path_factory.mktemp("recipes"))


@pytest.fixture(scope="session")
def trained(recipes, tmp_path_factory):
    """Gives each preset's model of the recipes, trained when first wanted."""
    models = {}

    def model(preset):
        if preset not in models:
            out = tmp_path_factory.mktemp(preset)
            models[preset] = foreact.train(recipes, preset=preset, out=out, settings=QUICK[preset])
        return models[preset]

    return model


@pytest.fixture
def train(tmp_path):
    def run(*data, preset="steps-compact", **settings):
        out = tmp_path / f"model{len(list(tmp_path.glob('model*')))}"
        return foreact.train(*data, preset=preset, out=out, settings=QUICK[preset] | settings)

    return run
