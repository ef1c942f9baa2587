# Switches the radio on, and offers the collar's service. The host knows it by these names.

from binascii import unhexlify

from micropython import const

from collar.storage import load_json

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from typing import Any

SERVICE = "c011a400-5d1e-4b8c-9f27-6a0b3d5e7c41"
TO_COLLAR = "c011a401-5d1e-4b8c-9f27-6a0b3d5e7c41"
TO_HOST = "c011a402-5d1e-4b8c-9f27-6a0b3d5e7c41"
MTU = const(247)
_WRITE_WITHOUT_RESPONSE = const(4)
_NOTIFY = const(16)


def load_key() -> bytes:
    key = unhexlify(load_json("/radio.json")["key"])
    if len(key) != 32:
        raise ValueError("its key is damaged")
    return key


def start() -> "tuple[Any, Any, Any]":
    """Returns the radio, and the handles for what goes to the collar and to the host."""
    import bluetooth

    ble: Any = bluetooth.BLE()
    ble.active(True)
    try:
        ble.config(mtu=MTU)
        uuid = bluetooth.UUID
        both = (uuid(TO_COLLAR), _WRITE_WITHOUT_RESPONSE), (uuid(TO_HOST), _NOTIFY)
        ((to_collar, to_host),) = ble.gatts_register_services(((uuid(SERVICE), both),))
        ble.gatts_set_buffer(to_collar, MTU)
    except Exception:
        ble.active(False)  # or light sleep would meet a running radio
        raise
    return ble, to_collar, to_host
