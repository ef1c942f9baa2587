"""Talks to the running firmware, which goes on sampling meanwhile."""

import errno
import json
import math
import random
import time
import zlib
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import suppress
from typing import Any, Self

import serial

from collarkit.device.ports import close_port, open_port, ports_after_replug
from collarkit.errors import CollarError

Message = dict[str, Any]

BOOT_S = 3  # opening the port may reset the board
HELLO_S = 5
_HELLO_AGAIN_S = 0.4
_REPLY_S = 3
_RECOVERY_S = 1.5
_TRIES = 3
_REPLUG_S = 10
_KEEP_AWAKE_S = 10
_LONGEST_REQUEST = 256
_LONGEST_LINE = 1 << 20


class NoAnswerError(CollarError):
    """Whatever is on the port is not a running collar."""


class LostReplyError(CollarError):
    """A reply was damaged or never came; asking again may work."""


def parse_line(line: bytes) -> Message | None:
    """The message that ends the line, if its checksum holds. Boot noise may come before it."""
    body, _, crc = line[line.rfind(b'{"kind":"') :].rpartition(b',"crc":')
    if crc.rstrip() != b"%d}" % zlib.crc32(body):
        return None
    with suppress(ValueError):
        return dict(json.loads(body + b"}"))
    return None


class Collar:
    """A connection to one collar, which finds it again by its id if the port goes away."""

    def __init__(self, line: serial.Serial, collar_id: str | None = None) -> None:
        self.identity: Message = {"id": collar_id}
        self.lost_lines = 0
        self._line = line
        self._partial = b""
        self._received: deque[Message] = deque()
        self._events: deque[Message] = deque()
        self._seq: int | None = None
        self._sent_at = time.monotonic()
        self._ref = random.randrange(1 << 24)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    @property
    def port(self) -> str:
        return str(self._line.port)

    def close(self) -> None:
        close_port(self._line)

    def greet(self, timeout: float = HELLO_S) -> None:
        """Learn who the collar is, and give it the time."""
        try:
            self.identity = self._hello(timeout)
        except OSError:
            self._find_again()
        self._set_time()

    def require_sensor(self) -> None:
        deadline = time.monotonic() + _RECOVERY_S
        while not self.identity["sensor"]:
            if time.monotonic() > deadline:
                reason = self.identity["faults"].get("sensor")
                raise CollarError(f"{reason}; check the sensor's wiring with `collar doctor`")
            time.sleep(_HELLO_AGAIN_S)
            self.identity = self.ask("hello")

    def ask(self, command: str, /, **arguments: object) -> Message:
        self._ref += 1
        for _ in range(_TRIES):
            try:
                self._send(command, arguments)  # every command may safely be repeated
                if (reply := self._reply(_REPLY_S)) is not None:
                    return reply
            except OSError:
                self._find_again()
        raise LostReplyError(f"the collar on {self.port} stopped answering; check the cable")

    def ask_many(self, command: str, /, **arguments: object) -> Iterator[Message]:
        self._ref += 1
        part = 0
        try:
            self._send(command, arguments)
            while (reply := self._reply(_REPLY_S)) and reply["part"] == part:
                if reply.get("last"):
                    return
                yield reply
                part += 1
        except OSError:
            self._find_again()
        raise LostReplyError(f"a reply from the collar on {self.port} was lost; try again")

    def events(self, timeout: float | None = None) -> Generator[Message]:
        """Everything that the collar says unasked, until `timeout` seconds have passed."""
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        while time.monotonic() < deadline:
            if event := self.next_event():
                yield event

    def next_event(self) -> Message | None:
        """Waits only a moment."""
        try:
            if time.monotonic() - self._sent_at > _KEEP_AWAKE_S:
                self._write(b"\r")  # any byte keeps a collar on battery from light sleep
            if not self._events:
                self._reply(0)
        except OSError:
            self._find_again()
            self._set_time()
        if not self._events:
            return None
        event = self._events.popleft()
        if event["kind"] == "start":
            self.greet()
        return event

    def _set_time(self) -> None:
        seconds, ms = divmod(time.time_ns() // 1_000_000, 1000)
        self.ask("time", unix_s=seconds, ms=ms, zone_min=time.localtime().tm_gmtoff // 60)

    def _hello(self, timeout: float) -> Message:
        self._ref += 1
        deadline = time.monotonic() + timeout
        while time.monotonic() < deadline:
            self._send("hello", {})
            again_at = time.monotonic() + _HELLO_AGAIN_S
            while time.monotonic() < again_at:
                if reply := self._reply(0):
                    # The reply holds all that these would tell.
                    told = ("start", "fault")
                    self._events = deque(e for e in self._events if e["kind"] not in told)
                    return reply
                self._write(b"\n")  # a collar in light sleep hears only now and then
            self._check_not_stopped()
        raise NoAnswerError(
            f"no collar answers on {self.port}; press its reset button, "
            "or run `collar flash` if it is a new board"
        )

    def _check_not_stopped(self) -> None:
        if self._partial.startswith(b">>> "):
            raise NoAnswerError(
                f"the board on {self.port} is at MicroPython's prompt; reset it "
                f"(`mpremote connect {self.port} reset`), or run `collar flash` if it is new"
            )
        if self._events and self._events[-1]["kind"] == "crash_loop":
            reason = " ".join(self._events[-1]["reason"].split())
            raise NoAnswerError(
                f"the collar on {self.port} keeps crashing; run `collar flash`. Reason: {reason}"
            )

    def _find_again(self) -> None:
        lost_port = self.port
        searching = self.identity["id"] and self._line.is_open  # not after a search that failed
        self.close()
        started = time.monotonic()
        bystanders = set(ports_after_replug(lost_port)) - {lost_port}
        ruled_out: set[str] = set()
        while searching and time.monotonic() < started + _REPLUG_S:
            ports = set(ports_after_replug(lost_port)) - ruled_out
            # A port that was there all along may have taken over, but is the less likely.
            unlikely = sorted(ports & bystanders) if time.monotonic() > started + 1 else []
            for port in [*ports - bystanders, *random.sample(unlikely, min(len(unlikely), 1))]:
                with suppress(CollarError, OSError), Collar(open_port(port, 0)) as found:
                    ruled_out |= {port} & bystanders
                    if self._take_over(found):
                        return
            time.sleep(random.uniform(0.02, 0.1))  # so that two searches do not stay in step
        raise CollarError(f"lost the collar on {lost_port}; check the cable")

    def _take_over(self, found: "Collar") -> bool:
        identity = found._hello(BOOT_S)
        if identity["id"] != self.identity["id"]:
            return False
        self.identity = identity
        self._line, found._line = found._line, self._line
        self._partial, self._received = found._partial, found._received
        self._events += found._events
        return True

    def _send(self, command: str, arguments: dict[str, object]) -> None:
        fields = json.dumps(
            {**arguments, "ref": self._ref}, ensure_ascii=False, separators=(",", ":")
        )
        body = f"{command} {fields}".encode(errors="replace")
        request = b"%s *%d" % (body, zlib.crc32(body))
        if len(request) > _LONGEST_REQUEST:
            raise CollarError(f"that is too long for the collar's `{command}`; use shorter text")
        self._write(b"\r%s\r" % request)

    def _write(self, data: bytes) -> None:
        self._line.write(data)
        self._sent_at = time.monotonic()

    def _reply(self, timeout: float) -> Message | None:
        """The next reply to the present request. Events that come first are kept."""
        deadline = time.monotonic() + timeout
        while True:
            if not self._received:
                self._receive()
            while self._received:
                message = self._received.popleft()
                if "ref" not in message:
                    self._events.append(message)
                elif message["ref"] == self._ref:
                    return _checked(message)
            if time.monotonic() >= deadline:
                return None

    def _receive(self) -> None:
        data = self._line.read(self._line.in_waiting or 1)
        *lines, self._partial = (self._partial[-_LONGEST_LINE:] + data).split(b"\n")
        for message in filter(None, map(parse_line, lines)):
            if self._seq is not None:
                self.lost_lines += max(message["seq"] - self._seq - 1, 0)
            self._seq = message["seq"]
            self._received.append(message)


def connect(port: str, timeout: float = HELLO_S) -> Collar:
    collar = Collar(open_port(port))
    try:
        collar.greet(timeout)
    except BaseException:
        collar.close()
        raise
    return collar


def _checked(reply: Message) -> Message:
    if reply["kind"] == "error":
        if reply["errno"] == errno.ENOSPC:
            raise CollarError("the collar's flash is full; `collar record --download` frees some")
        raise CollarError(f"the collar refused: {reply['reason']}")
    return {key: value for key, value in reply.items() if key not in ("kind", "seq", "ref")}
