"""One SQLite file for any number of collars. It holds what they measured, and nothing derived."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from collarkit.activity.records import Part
from collarkit.errors import CollarError

VERSION = 1
_APPLICATION_ID = 0x434F4C52  # "COLR"
_BUSY_TIMEOUT_S = 60

_SCHEMA = """
CREATE TABLE boots (
    id INTEGER PRIMARY KEY, collar TEXT NOT NULL, token TEXT NOT NULL,
    rank INTEGER NOT NULL, journalled INTEGER NOT NULL, UNIQUE (collar, token));
CREATE TABLE clock_readings (
    boot INTEGER REFERENCES boots, uptime_s INTEGER, unix_s REAL NOT NULL,
    zone_min INTEGER NOT NULL, PRIMARY KEY (boot, uptime_s)) WITHOUT ROWID;
CREATE TABLE setups (
    id INTEGER PRIMARY KEY, dog TEXT NOT NULL, rest_jerk INTEGER NOT NULL,
    worn_jerk INTEGER NOT NULL, bout_minutes INTEGER NOT NULL, not_worn_minutes INTEGER NOT NULL,
    UNIQUE (dog, rest_jerk, worn_jerk, bout_minutes, not_worn_minutes));
CREATE TABLE epochs (
    boot INTEGER REFERENCES boots, end_s INTEGER, length_s INTEGER NOT NULL,
    setup INTEGER NOT NULL REFERENCES setups, n INTEGER NOT NULL, jerk_mean INTEGER NOT NULL,
    jerk_max INTEGER NOT NULL, still_permille INTEGER NOT NULL, gyro_mean INTEGER,
    PRIMARY KEY (boot, end_s)) WITHOUT ROWID;
CREATE TABLE behaviours (
    boot INTEGER REFERENCES boots, end_s INTEGER, position INTEGER, label TEXT NOT NULL,
    start_s INTEGER, seconds REAL NOT NULL, PRIMARY KEY (boot, end_s, position)) WITHOUT ROWID;
CREATE TABLE losses (
    collar TEXT, place TEXT, reason TEXT, minutes INTEGER NOT NULL, noticed_unix_s REAL NOT NULL,
    PRIMARY KEY (collar, place, reason));
CREATE TABLE journal_files (
    collar TEXT, name TEXT, data BLOB NOT NULL, PRIMARY KEY (collar, name));
CREATE TABLE events (
    collar TEXT NOT NULL, dog TEXT NOT NULL, received_unix_s REAL NOT NULL, kind TEXT NOT NULL,
    json TEXT NOT NULL)
"""


@contextmanager
def open_database(path: Path, *, create: bool = True) -> Iterator[sqlite3.Connection]:
    """Open it, and turn SQLite's errors inside the block into `CollarError`."""
    if create:
        path.parent.mkdir(parents=True, exist_ok=True)
    elif not path.exists():
        raise CollarError(f"{path}: no such database; `collar sync --db` makes one")
    try:
        with closing(sqlite3.connect(path, _BUSY_TIMEOUT_S, isolation_level=None)) as database:
            with transaction(database, writing=create):
                _check_schema(database, path, create)
            yield database
    except sqlite3.Error as error:
        raise CollarError(f"{path}: cannot use the database ({error})") from error


@contextmanager
def transaction(database: sqlite3.Connection, *, writing: bool = True) -> Iterator[None]:
    with database:
        # Taking the lock first lets parallel syncs wait for each other and not fail.
        database.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
        yield


def _check_schema(database: sqlite3.Connection, path: Path, create: bool) -> None:
    if create and not database.execute("SELECT 1 FROM sqlite_master").fetchone():
        for statement in _SCHEMA.split(";"):
            database.execute(statement)
        database.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
        database.execute(f"PRAGMA user_version = {VERSION}")
    if database.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
        raise CollarError(f"{path} is not a collarkit database; name another file")
    version = database.execute("PRAGMA user_version").fetchone()[0]
    if version > VERSION:
        raise CollarError(
            f"{path} has format {version}, and this collarkit reads {VERSION}; upgrade collarkit"
        )


def store_part(database: sqlite3.Connection, collar: str, part: Part, *, journalled: bool) -> int:
    """Store what is not there yet, and count the new epochs. Boot and uptime identify each."""
    context = part.context
    # The journal knows the order of boots; one that was first seen live takes its place later.
    database.execute(
        """INSERT INTO boots SELECT NULL, ?, ?, coalesce(max(rank), 0) + 1, ? FROM boots WHERE true
           ON CONFLICT (collar, token) DO UPDATE SET rank = excluded.rank, journalled = true
           WHERE excluded.journalled AND NOT journalled""",
        (collar, context["boot"], journalled),
    )
    (boot,) = database.execute(
        "SELECT id FROM boots WHERE collar = ? AND token = ?", (collar, context["boot"])
    ).fetchone()
    if context["clock"]:
        uptime_s, unix_s, ms, zone_min = context["clock"]
        database.execute(
            "REPLACE INTO clock_readings VALUES (?, ?, ?, ?)",
            (boot, uptime_s, unix_s + ms / 1000, zone_min),
        )
    store_loss(
        database, collar, context["boot"], "the collar's flash was full", context["dropped"]
    )
    values = (context["dog"], *context["limits"])
    database.execute("INSERT OR IGNORE INTO setups VALUES (NULL, ?, ?, ?, ?, ?)", values)
    (setup,) = database.execute(
        """SELECT id FROM setups
           WHERE (dog, rest_jerk, worn_jerk, bout_minutes, not_worn_minutes) = (?, ?, ?, ?, ?)""",
        values,
    ).fetchone()
    database.executemany(
        "INSERT OR IGNORE INTO behaviours VALUES (?, ?, ?, ?, ?, ?)",
        [
            (boot, minute.end_s, position, *behaviour)
            for minute in part.minutes
            for position, behaviour in enumerate(minute.behaviours)
        ],
    )
    return database.executemany(
        "INSERT OR IGNORE INTO epochs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        [
            (boot, minute.end_s, minute.length_s, setup, *minute.features)
            for minute in part.minutes
        ],
    ).rowcount


def store_loss(
    database: sqlite3.Connection, collar: str, place: str, reason: str, minutes: int
) -> None:
    """A loss that is seen again at the same place counts once."""
    if minutes:
        database.execute(
            """INSERT INTO losses VALUES (?, ?, ?, ?, strftime('%s'))
               ON CONFLICT (collar, place, reason)
               DO UPDATE SET minutes = max(minutes, excluded.minutes)""",
            (collar, place, reason, minutes),
        )
