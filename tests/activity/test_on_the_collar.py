"""The unmodified firmware on the virtual collar, through the command line."""

import json
import math
from dataclasses import replace
from itertools import pairwise

import pytest

from collarkit.activity.actigraphy import sleep
from collarkit.activity.sync import sync
from collarkit.device.client import connect
from collarkit.recordings.simulated import simulate_dog
from tests.activity.helpers import minutes, one_dog

NOON = 1783425600


def until(collar, kind, count=1):
    found = []
    for event in collar.events(30):
        if event["kind"] == kind:
            found.append(event)
            if len(found) == count:
                return found
    pytest.fail(f"only {len(found)} of {count} {kind} events came")


def nap_on(virtual, database):
    with connect(virtual.port) as collar:
        collar.ask("config", key="bout_minutes", value=2)
        collar.ask("time", unix_s=NOON, ms=0, zone_min=0)  # far from a midnight's event
        (event,) = until(collar, "sleep_hourly")
        lost = collar.ask("status")["lost"]
        sync(collar, database)
    return [epoch | {"t": 0} for epoch in event["window_epochs"]], lost


def on_the_host(recording):
    epochs = sleep(recording, bout_minutes=2).epochs
    return [epoch | {"t": 0} for epoch in epochs]


def test_a_fast_clone_makes_the_same_epochs_as_the_host(collar_factory, database):
    recording = simulate_dog(0, [("lying", 60), ("walking", 60), ("lying", 60), ("running", 120)])
    faults = ("clone-70", "clock=5", "tick-wrap")
    epochs, lost = nap_on(collar_factory(replay=recording, speed=500, faults=faults), database)
    assert (epochs, lost) == (on_the_host(recording), 0)
    assert [bout[2:] for day in one_dog(database).days for bout in day.bouts] == [(3, 1)]


def test_a_gap_moves_the_epochs_as_it_does_on_the_host(collar_factory, database):
    recording = simulate_dog(0, [("lying", 160)])
    recording.times[1550:] += 20.2
    recording = replace(recording, segments=(slice(0, 1550), slice(1550, 16000)))
    epochs, _ = nap_on(collar_factory(replay=recording, speed=500), database)
    assert [(epoch["state"], epoch["n"]) for epoch in epochs[:3]] == [
        (epoch["state"], pytest.approx(epoch["n"], abs=20)) for epoch in on_the_host(recording)
    ]


def test_monitor_sync_a_power_cut_and_a_report_count_each_minute_once(
    cli, collar_factory, database
):
    virtual = collar_factory(speed=300)
    options = ("--port", virtual.port, "--db", database)
    assert cli("config", "name", "Rex", "--port", virtual.port).status == 0
    assert cli("monitor", "--count", 70, *options).status == 0
    live = sum(len(day.epochs) for day in one_dog(database).days)
    first = json.loads(cli("sync", "--json", *options).out)
    virtual.power_cycle()
    with connect(virtual.port) as collar:
        until(collar, "minute", 2)
    second = json.loads(cli("sync", "--json", *options).out)
    assert live >= 1
    assert second["new_epochs"] >= 1
    total = live + first["new_epochs"] + second["new_epochs"]
    activity = one_dog(database)
    assert (activity.dog, activity.undated, activity.lost_minutes) == ("Rex", [], {})
    assert sum(minutes(day).get("active", 0) for day in activity.days) == pytest.approx(
        total, abs=1
    )
    epochs = [epoch for day in activity.days for epoch in day.epochs]
    assert len(epochs) == total
    assert all(a["end"] <= b["start"] + 1e-3 for a, b in pairwise(epochs))


def test_a_missing_sensor_is_journalled_as_no_data(collar_factory, database):
    with connect(collar_factory(speed=math.inf, faults=["no-sensor"]).port) as collar:
        until(collar, "minute", 2)
        assert sync(collar, database).new_epochs >= 1
    assert all(minutes(day) == {} for day in one_dog(database).days)
