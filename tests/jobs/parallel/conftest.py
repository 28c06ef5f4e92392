import secrets

import pytest

TOKEN = secrets.token_hex(32)  # without one, Ray saves its own in the home folder


@pytest.fixture(scope="module")
def ray_address():
    """A real Ray with two workers, on loopback."""
    ray = pytest.importorskip("ray")
    from foreact.jobs.parallel.cluster import LOCAL, connected

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_AUTH_TOKEN", TOKEN)
        with connected(LOCAL, 2):
            yield ray.get_runtime_context().gcs_address


@pytest.fixture(params=["processes", "ray"])
def two(request):
    """The options for two workers of either kind."""
    cluster = request.getfixturevalue("ray_address") if request.param == "ray" else None
    return {"workers": 2, "cluster": cluster}
