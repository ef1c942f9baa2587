"""The host's end of the virtual cable: a pseudo-terminal that can be unplugged."""

import os
import time
import tty
from pathlib import Path

_PATIENCE_S = 1


class Port:
    def __init__(self, link: Path) -> None:
        self.fd, terminal = os.openpty()
        tty.setraw(terminal)
        os.set_blocking(self.fd, False)
        self.device = os.ttyname(terminal)
        os.close(terminal)  # so that reading tells whether anyone else has it open
        self.link = link
        link.symlink_to(self.device)
        self.has_reader = False
        self.unsent = b""
        self._moved_at = time.monotonic()

    def read(self) -> bytes:
        try:
            data = os.read(self.fd, 512)
        except BlockingIOError:
            self.has_reader = True
            return b""
        except OSError:  # Linux's way to say that the other end is closed; macOS reads nothing
            data = b""
        self.has_reader = bool(data)
        return data

    def write(self, data: bytes) -> None:
        """Wait a little for a slow reader, then drop output as a serial driver would."""
        self.unsent = self.unsent + data if self.has_reader else b""
        try:
            if self.unsent:
                self.unsent = self.unsent[os.write(self.fd, self.unsent) :]
            self._moved_at = time.monotonic()
        except OSError:
            if time.monotonic() - self._moved_at > _PATIENCE_S:
                self.unsent = b""

    def close(self) -> None:
        self.link.unlink(missing_ok=True)
        os.close(self.fd)
