"""A model with events, pushed to a collar."""

import sqlite3
from contextlib import closing

from collarkit.device.client import connect
from collarkit.export.folder import save_model
from collarkit.recordings.simulated import simulate_dog
from collarkit.training.bouts import predict_bouts
from tests.collars import events_until, labels_of, of_kind, predicted
from tests.models import model_with_events

# The last scratch is still under way when the replay ends.
_EVENTS = [
    ("shaking", 8.2, 0.6),
    ("shaking", 20, 1.5),
    ("scratching", 57, 4),
    ("scratching", 87, 3),
]
DOG = simulate_dog(30, [("standing", 15), ("walking", 15), ("sitting", 60)], _EVENTS)


def test_the_collar_sends_and_journals_the_events_that_predict_gives(
    cli, collar_factory, tmp_path
):
    model = model_with_events()
    save_model(model, tmp_path / "mine")
    virtual = collar_factory(replay=DOG, speed=50)
    assert "runs mine" in cli("push", tmp_path / "mine").out
    with connect(virtual.port) as collar:
        lines = events_until(collar, lambda line: line["kind"] == "event" and line["end"] > 88)
    assert labels_of(lines) == predicted(model, DOG)

    sent = [(e["start"], e["end"], e["label"], e["confidence"]) for e in of_kind("event", lines)]
    bouts = [bout for bout in predict_bouts(model, DOG) if bout.is_event]
    assert sent == [(bout.start, bout.end, bout.label, bout.confidence) for bout in bouts]
    assert [label for _, _, label, _ in sent] == [label for label, _, _ in _EVENTS]
    for line, (_, start, length) in zip(of_kind("event", lines), _EVENTS, strict=True):
        now = labels_of(lines[: lines.index(line)])[-1][0]
        assert now <= min(line["end"], start + length) + 4

    assert cli("push", "starter").status == 0  # which ends the second minute
    assert cli("sync", "--db", tmp_path / "a.db").status == 0
    with closing(sqlite3.connect(tmp_path / "a.db")) as database:
        query = "SELECT label, is_event FROM behaviours WHERE label IN ('shaking', 'scratching')"
        assert sorted(database.execute(query)) == sorted((label, 1) for label, _, _ in _EVENTS)
