"""A simulated phone for FIDO's hybrid transport: a camera, a mock BlueZ on a private bus, and a loopback tunnel.

    from standins.phone import Phone

    with Phone() as phone:
        keyway.env |= phone.env                                  # the bus and the tunnel
        terminal = start_on_a_terminal("keyway", "register", "--device", "phone", ...)
        visit = phone.scan(lambda: terminal.screen)              # returns once the advert is out
        credential = terminal.wait().json()

        visit.wait_until_closed()
        assert visit.request[2]["id"] == "example.com" and visit.got_shutdown
        assert not phone.bluetooth.scanning and phone.complaints == []

Each ceremony needs its own `scan`, which waits for a QR code that it has not seen. The code must scan, by zbarimg, on
a light terminal and on a dark one. A client in a library can skip the camera: `phone.open("FIDO:/...")`.

What the phone holds and saw:
    phone.passkeys               each has `id`, `rp_id`, `user`, and `prf(input)`, the result to expect
    visit.code, .command, .request, .headers, .got_shutdown, .answered_pings    see `Visit`
    phone.bluetooth.calls        every call made to BlueZ; also `.scanning`
    phone.complaints             whatever the desktop did that the protocol, or a real phone, does not allow

Keywords of `scan` make the phone awkward or broken; `Behaviour` lists them all. For example:
    phone.scan(screen, strangers=True, early_update=True, fragments=True)
    phone.scan(screen, fault="bad-tag", at="handshake")          # any of FAULTS, at a stage that it lists
    phone.scan(screen, fault="silence").wait_for_request()       # a user who never answers
    phone.scan(screen, status=0x27)                              # a user who declines

Bluetooth that cannot work: `Phone(bluetooth="no-bluez")`, "no-adapter" or "off"; see `Bluetooth` for more.
With `Phone(tls=True)` the tunnel is wss://, under `phone.ca_file`.

Needs Debian's python3-dbusmock, dbus-daemon and zbar-tools; a test that lacks them is skipped, or fails in CI.
"""

from .behaviour import FAULTS, Behaviour
from .bluetooth import Bluetooth
from .phone import Phone
from .visit import Visit

__all__ = ["FAULTS", "Behaviour", "Bluetooth", "Phone", "Visit"]
