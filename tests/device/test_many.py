"""A box of boards."""

import io
import json
import os
import pty
import re
import sys
import threading

import pytest

from collarkit.compiler import architecture
from collarkit.device import discovery, micropython_image, repl
from collarkit.device.boards import all_boards
from collarkit.device.client import connect
from collarkit.device.install import chip_of
from collarkit.device.micropython_image import install_micropython
from collarkit.device.ports import candidate_ports, ports_after_replug
from collarkit.errors import CollarError
from collarkit.progress import silent
from tests.collars import assert_one_line, hello, json_lines, on_board


@pytest.fixture
def silent_port(monkeypatch, tmp_path):
    """A port on which nothing answers, as on a blank ESP32."""
    monkeypatch.setattr(repl, "_PROMPT_S", 0.3)
    monkeypatch.setattr(discovery, "BOOT_S", 1)
    far_end, near_end = pty.openpty()
    os.set_blocking(far_end, False)
    link = tmp_path / "collar-blank" / "ttyV0"
    link.parent.mkdir()
    link.symlink_to(os.ttyname(near_end))
    yield link, far_end
    os.close(far_end)
    os.close(near_end)


@pytest.fixture
def esptool(monkeypatch, tmp_path):
    """A stand-in that notes its arguments and then runs `ending`."""

    def install(ending=""):
        log = tmp_path / "esptool.log"
        note = f"import sys; print(*sys.argv[1:], file=open({str(log)!r}, 'a'), flush=True)"
        monkeypatch.setattr(
            micropython_image, "ESPTOOL", [sys.executable, "-c", f"{note}\n{ending}"]
        )
        monkeypatch.setattr(micropython_image, "_FIRST_BOOT_S", 0)
        return log

    return install


def image(folder, chip_id, name="image.bin"):
    (folder / name).write_bytes(b"\xe9" + bytes(11) + bytes([chip_id]) + bytes(100))
    return folder / name


def test_status_lists_collars_and_sends_no_ctrl_c(cli, collar_factory, silent_port):
    first, second = collar_factory(), collar_factory()
    cli("config", "name", "Rex", "--port", first.port)
    (collars,) = json_lines(cli("status", "--json").out)
    expected = [(hello(first)["id"], "Rex"), (hello(second)["id"], "")]
    assert [(collar["id"], collar["name"]) for collar in collars] == expected
    assert all(collar["longest_loop_us"] > 0 for collar in collars)
    heard = os.read(silent_port[1], 4096)
    assert b"hello" in heard and b"\x03" not in heard


def test_one_failure_does_not_stop_the_rest(cli, collar_factory):
    working = [collar_factory(faults=["usb"], speed=100) for _ in range(2)]
    busy, stranger = collar_factory(), collar_factory(image=None)
    with connect(busy.port):
        result = cli("push", "jerk", "--all", "--json")
    assert result.status == 1
    assert [outcome["ok"] for outcome in json.loads(result.out)] == [True, True, False]
    assert [hello(virtual)["model"] for virtual in (*working, busy)] == ["jerk", "jerk", "starter"]
    assert stranger.supervisor.resets == []


def test_flash_all_asks_once_about_blank_boards(cli, collar_factory, monkeypatch):
    collar_factory(speed=200)
    blank, theirs = (collar_factory(image=None, speed=200) for _ in range(2))
    on_board(theirs, "with open('main.py', 'w') as file: file.write('theirs = 1')")
    assert len(json.loads(cli("flash", "--all", "--json").out)) == 1
    monkeypatch.setattr("sys.stdin", io.StringIO("n\ny\n"))
    assert len(json.loads(cli("flash", "--all", "--board", "virtual", "--json").out)) == 1
    assert blank.supervisor.resets == []
    result = cli("flash", "--all", "--board", "virtual", "--json")
    assert [outcome["ok"] for outcome in json.loads(result.out)] == [True, True, False]
    assert result.err.count("[y/N]") == 1
    assert on_board(theirs, "result = open('main.py').read()") == "theirs = 1"


def test_a_blank_board_is_erased_only_on_request(cli, esptool, monkeypatch, silent_port, tmp_path):
    log = esptool()
    monkeypatch.setattr("sys.stdin", io.StringIO())
    assert_one_line(cli("flash"), "--board NAME")
    assert "was not erased" in cli("flash", "--board", "esp32-devkitc").err
    flash = ("flash", "--board", "esp32-devkitc", "--yes", "--image")
    assert_one_line(cli(*flash, image(tmp_path, chip_id=5)), "another chip")
    assert_one_line(cli(*flash, __file__), "not an ESP32 firmware image")
    assert not log.exists()


@pytest.mark.parametrize(
    ("board", "chip_id", "arguments"),
    [
        ("esp32-devkitc", 0, "--chip esp32 .* write-flash --erase-all 0x1000"),
        ("xiao-esp32-c3", 5, "--chip esp32c3 .* write-flash --erase-all 0x0"),
        ("xiao-esp32-s3", 9, "--chip esp32s3 .* write-flash --erase-all 0x0"),
    ],
)
def test_esptool_gets_the_pinned_image_and_offset_then_the_firmware_follows(
    cli, collar_factory, esptool, monkeypatch, silent_port, tmp_path, board, chip_id, arguments
):
    # Once esptool has run, the port has MicroPython behind it: a virtual board under this name.
    link, behind = silent_port[0], collar_factory(image=None, speed=200)
    log = esptool(
        f"import os; os.remove({str(link)!r}); os.symlink({behind.port!r}, {str(link)!r})"
    )
    pinned = all_boards()[board]
    image(tmp_path, chip_id, pinned.image)
    monkeypatch.setattr(micropython_image, "DOWNLOADS", f"{tmp_path.as_uri()}/")
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / "cache")
    monkeypatch.setattr("collarkit.device.install.chip_of", lambda facts: pinned.chip)
    result = cli("flash", "--board", board, "--yes", "--port", link, "--json")
    assert json.loads(result.out)["board"] == board
    assert re.fullmatch(rf"{arguments} \S+/cache/{pinned.image}\n", log.read_text())


def test_esptool_is_retried_slowly_and_its_failure_is_one_line(
    cli, esptool, silent_port, tmp_path
):
    log = esptool("sys.exit('A fatal error occurred: No serial data\\nreceived.')")
    result = cli("flash", "--board", "esp32-devkitc", "--yes", "--image", image(tmp_path, 0))
    assert_one_line(result, "hold BOOT", "No serial data received.")
    assert re.findall(r"--baud (\d+)", log.read_text()) == ["460800", "115200"]


def test_the_real_esptool_accepts_our_arguments(tmp_path):
    with pytest.raises(CollarError, match=r"(?i)could not open.*absent"):
        board = all_boards()["xiao-esp32-c3"]
        install_micropython(str(tmp_path / "absent"), board, image(tmp_path, 5), silent)


def test_chips_and_architectures_as_boards_report_them():
    machines = [
        "Generic ESP32 module with ESP32",
        "ESP32C3 module with ESP32-C3",
        "x with ESP32S3",
    ]
    chips = [chip_of({"platform": "esp32", "machine": machine}) for machine in machines]
    assert chips == ["esp32", "esp32c3", "esp32s3"]
    assert [architecture(mpy) for mpy in (0x2B06, 0x2F06, 0x12F06)] == [
        "xtensawin",
        *["rv32imc"] * 2,
    ]
    assert architecture(0x2A06) is None  # MicroPython 1.22


def test_a_collar_that_speaks_but_will_not_stop_is_never_erased(cli, esptool, silent_port):
    log, (_, far_end) = esptool(), silent_port
    done = threading.Event()

    def chatter():
        while not done.wait(0.05):
            os.write(far_end, b'{"kind":"label"}\r\n')

    speaker = threading.Thread(target=chatter)
    speaker.start()
    result = cli("flash", "--board", "esp32-devkitc", "--yes")
    done.set()
    speaker.join()
    assert_one_line(result, "lost the board")
    assert not log.exists()


def test_flash_all_never_erases_an_old_micropython(cli, collar_factory, esptool, monkeypatch):
    collar_factory(image=None)
    log = esptool()
    monkeypatch.setattr("collarkit.device.install.chip_of", lambda facts: "esp32")
    monkeypatch.setattr("collarkit.device.install.architecture", lambda mpy: None)
    assert "was not erased" in cli("flash", "--all", "--board", "esp32-devkitc", "--yes").err
    assert not log.exists()


def test_ports_may_be_listed_by_path(monkeypatch, tmp_path):
    names = [str(tmp_path / name) for name in ("pci-0000:00:14.0-usb-0:1", "a", "b")]
    for name in names:
        open(name, "w").close()
    monkeypatch.setenv("COLLAR_PORTS", "{}:{}, {}".format(*names))
    assert candidate_ports() == names


def test_a_lost_pseudo_terminals_number_is_not_tried_again():
    assert ports_after_replug("/dev/pts/7") == []
    assert ports_after_replug("/dev/ttyUSB0") == ["/dev/ttyUSB0"]
