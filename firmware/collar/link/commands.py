# Answers the console's one-line commands.

import gc
import json
import sys
from binascii import crc32, hexlify

import machine

from collar import VERSION, settings
from collar.storage import free_bytes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from collar.app import App
    from collar.link.console import Fields


def answer(app: "App", line: bytes) -> "Iterator[None]":
    """Answer `name [{arguments}] [*crc]`, queueing one reply at each step."""
    send, ref = app.console.send, None
    try:
        name, request = _parse(line)
        ref = request.get("ref")
        result = _obey(app, name, request)
        if isinstance(result, dict):
            send(name, dict(result, ref=ref))
            return
        parts = 0
        for reply in result:
            send(name, dict(reply, ref=ref, part=parts))
            parts += 1
            yield
        send(name, {"ref": ref, "part": parts, "last": True})
    except Exception as error:
        reason = str(error) if type(error) is ValueError else repr(error)
        number = error.errno if isinstance(error, OSError) else None
        send("error", {"ref": ref, "reason": reason, "errno": number})


def hello(app: "App") -> "Fields":
    sensor = app.sampler.sensor
    return {
        "id": hexlify(machine.unique_id()).decode(),
        "boot": app.uptime.boot,
        "name": app.settings["name"],
        "firmware": VERSION,
        "micropython": "%d.%d.%d" % sys.implementation.version[:3],
        "board": app.board["name"],
        "sensor": sensor.name if sensor else None,
        "model": app.model.NAME,
        "model_file": app.model_files[0],
        "faults": app.faults,
    }


def _parse(line: bytes) -> "tuple[str, Fields]":
    body, _, crc = line.rpartition(b" *")
    if body and crc.isdigit():
        if int(crc.decode()) != crc32(body):
            raise ValueError("the command was damaged on the way")
        line = body
    name, _, text = line.decode().strip().partition(" ")
    return name, json.loads(text) if text else {}


def _obey(app: "App", name: str, request: "Fields") -> "Any":
    """Returns the reply, or a generator of replies. A host that missed one asks again."""
    if name == "hello":
        return hello(app)
    if name == "status":
        return _status(app)
    if name == "config":
        return _config(app, request)
    if name == "record":
        return app.load_recorder().command(request)
    if name in app.diary.commands:
        return app.diary.commands[name](request)
    raise ValueError("unknown command; try hello, status or config")


def _status(app: "App") -> "Fields":
    sampler = app.sampler
    gc.collect()
    return dict(
        hello(app),
        uptime_s=app.uptime.seconds,
        samples=sampler.delivered,
        lost=sampler.lost,
        gaps=sampler.gaps,
        rate_hz=sampler.rate_centihertz / 100 or None,
        gyro=sampler.gyro,
        busy_us_per_s=app.busy_last_second_us,
        longest_loop_us=app.longest_turn_us,
        heap_used=gc.mem_alloc(),
        heap_free=gc.mem_free(),
        flash_free=free_bytes(),
    )


def _config(app: "App", request: "Fields") -> "Fields":
    key = request.get("key")
    if key is not None:
        settings.store(app.settings, key, request["value"])
        app.report("settings", "")
        app.diary.configure()
        app.power.configure()
        if key in ("standing", "rest_jerk"):
            app.make_pipeline()
    return {"settings": app.settings}
