"""`keyway` with the simulated phone beside it. The bus is private and the tunnel is on loopback."""

import os
import signal
from contextlib import contextmanager

from jeepney import DBusAddress, new_method_call
from jeepney.bus_messages import message_bus
from jeepney.io.blocking import open_dbus_connection
from jeepney.wrappers import unwrap_msg

from standins.phone import Phone
from support import PATIENCE
from support.servers import ORIGIN


class Desk:
    """Keywords that a method does not name are the phone's `Behaviour`."""

    def __init__(self, keyway, phone):
        self.keyway = keyway
        self.phone = phone

    def start(self, command, options, *arguments, **behaviour):
        """Starts `register` or `assert` on a terminal, and scans its QR code. Returns the terminal and the visit."""
        terminal = self.keyway.on_terminal(command, "--origin", ORIGIN, *arguments, input=options)
        return terminal, self.phone.scan(lambda: terminal.screen, **behaviour)

    def run(self, command, options, *arguments, **behaviour):
        return self.start(command, options, *arguments, **behaviour)[0].wait()

    def register(self, server, *arguments, **behaviour):
        response = self.run("register", server.creation_options(), *arguments, **behaviour).json()
        server.register(response)
        return response

    def sign_in(self, server, *arguments, **behaviour):
        response = self.run("assert", server.request_options(), *arguments, **behaviour).json()
        server.authenticate(response)
        return response

    def unplug_adapter(self):
        self._send(new_method_call(DBusAddress("/", "org.bluez", "org.bluez.Mock"), "RemoveAdapter", "s", ("hci0",)))

    def stop_bluez(self):
        """Ends the mock that this desk's phone started."""
        os.kill(self._send(message_bus.GetConnectionUnixProcessID("org.bluez"))[0], signal.SIGTERM)

    def _send(self, message):
        with open_dbus_connection(self.phone.env["DBUS_SYSTEM_BUS_ADDRESS"]) as bus:
            return unwrap_msg(bus.send_and_get_reply(message, timeout=PATIENCE))


@contextmanager
def desk_with_phone(keyway, *arguments, **options):
    """Makes a `Phone` the default device. Afterwards no scan may be left running, and the phone has no complaints."""
    with Phone(*arguments, **options) as phone:
        keyway.env |= phone.env | {"KEYWAY_DEVICE": "phone"}
        yield Desk(keyway, phone)
        assert not phone.bluetooth.scanning
        assert phone.complaints == []
