from itertools import islice

import foreact
from foreact.jobs.review.footage import read_footage
from foreact.jobs.review.session import Edit, Session
from foreact.stream import Stream


def test_a_review_trains_new_actions_without_watching_the_rest(shared, tmp_path, monkeypatch):
    upfall = shared / "data/everyday/upfall/videos"
    videos = {"waiting": "activity07_trial1_cam1", "bouncing": "activity10_trial1_cam1"}
    for action, video in videos.items():
        foreact.run(upfall / f"{video}.mp4", out=tmp_path / action, duration=3)
    session = Session([read_footage(tmp_path / a, a) for a in videos], tmp_path / "reviewed")
    for bout in session.queue():
        session.apply(Edit(old=bout, new=[bout.changed(action=bout.video, verdict="labelled")]))
    watched, step = [], Stream.step
    monkeypatch.setattr(Stream, "step", lambda *args: watched.append(args[2]) or step(*args))

    settings = {"features": "joints", "recogniser.steps": 20}
    model = foreact.train(session.out, start="default", out=tmp_path / "mine", settings=settings)

    assert 3 < max(watched) < 4
    for action, video in videos.items():
        results = islice(foreact.predict(upfall / f"{video}.mp4", model=model), 10, 40)
        said = [actor.action for result in results for actor in result.actors]
        assert said.count(action) >= 24  # one example leaves it unsure now and then
        assert set(said) <= {action, None}
