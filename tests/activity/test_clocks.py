"""Hosts whose clocks are wrong, or are in another time zone."""

from datetime import date, datetime, timedelta, timezone
from pathlib import Path

import numpy as np
import pytest

from collarkit.activity.sync import sync
from tests.activity.helpers import AWAKE, minutes, one_dog

CASES = Path(__file__).parents[1] / "cases"
START = datetime.fromisoformat("2026-07-01T00:00:00+00:00")


def connect(collar, database, hour, wrong_h=0, zone_h=0):
    """Sync `hour` hours after START, with the host's clock `wrong_h` ahead."""
    now = START + timedelta(hours=hour + wrong_h)
    collar.tell_time(now.astimezone(timezone(timedelta(hours=zone_h))).isoformat())
    sync(collar, database)


def skip(collar, hours):
    """Let time pass quickly, with data only at each end."""
    collar.spend(2, AWAKE)
    collar.uptime.seconds += round(hours * 3600) - 240
    collar.configure(rest_jerk=0.51 - collar.settings["rest_jerk"])  # writes the whole uptime
    collar.spend(2, AWAKE)


def recorded_minutes(activity):
    return {day.title: sum(minutes(day).values()) for day in activity.days + activity.undated}


def first_hour(database):
    return (one_dog(database).days[0].epochs["start"][0] - START.timestamp()) / 3600


@pytest.mark.parametrize(
    ("name", "last_day"), [("wrong-clock-wins", 311), ("wrong-clock-moves-synced-days", 10)]
)
def test_a_wrong_clock_in_a_stored_database_moves_no_day(name, last_day):
    assert recorded_minutes(one_dog(CASES / f"{name}.db")) == {
        "2027-03-01": 1440,
        "2027-03-02": 1440,
        "2027-03-03": last_day,
    }


@pytest.mark.parametrize("wrong_h", [-8760, -143, -24, -1, 24, 8760])
@pytest.mark.parametrize("wrong_day", [0, 3, 6])
def test_six_right_hosts_outvote_a_wrong_one(collar, database, wrong_day, wrong_h):
    for day in range(7):
        connect(collar, database, 24 * day, wrong_h * (day == wrong_day))
        if day > (0 if wrong_day else 1):
            assert first_hour(database) == 0
        skip(collar, 24)
    epochs = np.concatenate([day.epochs for day in one_dog(database).days])
    assert epochs["end"] - epochs["end_s"] == pytest.approx(START.timestamp(), abs=1)


def test_one_wrong_host_does_not_win_by_connecting_often(collar, database):
    connect(collar, database, 0)
    skip(collar, 48)
    connect(collar, database, 48)
    for attempt in range(4):
        collar.spend(2, AWAKE)
        connect(collar, database, 48 + (attempt + 1) / 30, -12)
    for attempt in range(4):
        collar.boot()
        connect(collar, database, 49 + attempt / 10, -12)
        collar.spend(2, AWAKE)
    assert first_hour(database) == 0


@pytest.mark.parametrize(
    ("wrong_h", "expected"),
    [(-0.5, {"2026-07-02": 5}), (-12, {"undated 1": 5}), (-8760, {"undated 1": 5})],
)
def test_a_boot_dated_too_early_gives_way(collar, database, wrong_h, expected):
    connect(collar, database, 0)
    collar.spend(1440, AWAKE)
    collar.boot()
    connect(collar, database, 24, wrong_h)
    collar.spend(5, AWAKE)
    sync(collar, database)
    assert recorded_minutes(one_dog(database)) == {"2026-07-01": 1440, **expected}


def test_a_boot_dated_years_ahead_gives_way_to_the_next(collar, database):
    for hour, wrong_h in ((0, 0), (1, 30_000), (2, 0)):
        collar.boot()
        connect(collar, database, hour, wrong_h)
        collar.spend(60, AWAKE)
    sync(collar, database)
    assert recorded_minutes(one_dog(database)) == {"2026-07-01": 180}


@pytest.mark.parametrize(("speed", "connections"), [(2, 2), (20, 1), (1000, 1), (1000, 4)])
def test_a_fast_virtual_collar_ends_at_the_present(collar, database, speed, connections):
    collar.identity["board"] = "virtual"
    connect(collar, database, 0)
    for hour in range(2, 2 * connections + 1, 2):
        collar.spend(120, AWAKE)
        sync(collar, database)
        connect(collar, database, hour / speed)
    assert first_hour(database) == pytest.approx(hour / speed - hour, abs=1 / 3600)


def test_one_sync_from_utc_in_a_stored_database_leaves_whole_days():
    activity = one_dog(CASES / "one-sync-from-utc-host.db")
    assert recorded_minutes(activity) == {f"2027-03-0{day}": 1440 for day in (1, 2, 3, 4)}
    assert {day.length_h for day in activity.days} == {24}


@pytest.mark.parametrize(
    ("given", "followed"),
    [
        ([-8, 0], [-8, -8]),
        ([-8, 0, -8, 0, -8], [-8] * 5),
        ([1, 0, 1], [1, 1, 1]),
        ([-8, 9, -8], [-8, -8, -8]),
        ([-8, -5], [-8, -5]),
        ([-8, 0, 0], [-8, 0, 0]),
        ([0, 3, 3], [0, 3, 3]),
        ([3, -5, -5, 3], [3, -5, -5, 3]),
    ],
)
def test_days_follow_a_dog_that_moves_and_not_a_stray_host(collar, database, given, followed):
    """One sync a day, each from a host with the given offset."""
    for day, zone_h in enumerate(given):
        connect(collar, database, 24 * day + 12, zone_h=zone_h)
        skip(collar, 24)
    collar.identity["board"] = "virtual"  # so that fetching the last day confirms nothing
    sync(collar, database)
    days = one_dog(database).days
    starts = np.concatenate([day.epochs["start"] for day in days])
    offsets_h = (
        np.concatenate([day.clock_s for day in days]) - starts + 43200
    ) % 86400 / 3600 - 12
    soon_after = START.timestamp() + (np.arange(len(given)) * 24 + 13) * 3600
    assert offsets_h[starts.searchsorted(soon_after)].tolist() == followed


@pytest.mark.parametrize(("summer", "winter"), [("+01:00", "+00:00"), ("+03:00", "+02:00")])
def test_the_end_of_daylight_saving_is_believed_at_once(collar, database, summer, winter):
    collar.tell_time(f"2026-10-24T12:00{summer}")
    collar.spend(25 * 60, AWAKE)
    collar.tell_time(f"2026-10-25T12:00{winter}")
    collar.spend(1, AWAKE)
    sync(collar, database)
    day = one_dog(database).days[-1]
    assert (day.date, day.length_h, day.clock_s[-1]) == (date(2026, 10, 25), 25, 12 * 3600)
