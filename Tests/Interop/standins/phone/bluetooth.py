"""python3-dbusmock's BlueZ on a private bus, with a record of every call that a client makes to it."""

import itertools
import subprocess
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from jeepney import DBusAddress, HeaderFields, MessageType, new_method_call
from jeepney.bus_messages import Monitoring, message_bus
from jeepney.io.blocking import open_dbus_connection
from jeepney.wrappers import unwrap_msg

from support import PATIENCE, wait_until

SYSTEM_PYTHON = "/usr/bin/python3"  # dbusmock needs Debian's own dbus module.
FIDO_UUID = "0000fff9-0000-1000-8000-00805f9b34fb"
GOOGLE_UUID = "0000fde2-0000-1000-8000-00805f9b34fb"

_ADAPTER, _DEVICE, _MOCK = "org.bluez.Adapter1", "org.bluez.Device1", "org.freedesktop.DBus.Mock"
_PROPERTIES = "org.freedesktop.DBus.Properties"
_POWERED = {"on": [True], "off": [False], "second-adapter": [False, True], "no-adapter": [], "no-bluez": None}

# It names no service folders, so this bus can never start the machine's real BlueZ.
_CONFIGURATION = """<busconfig>
  <listen>{address}</listen>
  <policy context="default"><allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/></policy>
</busconfig>"""


@dataclass
class Call:
    sender: str
    path: str
    method: str
    arguments: tuple


class Bluetooth:
    """A context manager. `state` is "on", "off", "second-adapter" (the first is off), "no-adapter" or "no-bluez"."""

    def __init__(self, state: str = "on"):
        self._powered = _POWERED[state]
        self._calls: list[Call] = []
        self._device_numbers = itertools.count(1)
        self.adapter = f"/org/bluez/hci{len(self._powered) - 1}" if self._powered else None

    def __enter__(self):
        with ExitStack() as self._resources:
            self._start_bus()
            if self._powered is not None:
                self._start_bluez()
            self._monitor = self._resources.enter_context(open_dbus_connection(self._address))
            unwrap_msg(self._monitor.send_and_get_reply(Monitoring().BecomeMonitor(["type='method_call'"])))
            self._resources = self._resources.pop_all()
        return self

    def __exit__(self, *_):
        self._resources.close()

    @property
    def calls(self) -> list[Call]:
        """Every call that others have made to BlueZ so far."""
        # The bus keeps order, so once the monitor has seen this call it has seen all earlier ones.
        self._send(message_bus.GetId())
        while True:
            message = self._monitor.receive(timeout=PATIENCE)
            if message.header.message_type != MessageType.method_call:
                continue
            names = HeaderFields.sender, HeaderFields.path, HeaderFields.member, HeaderFields.destination
            sender, path, method, destination = map(message.header.fields.get, names)
            if sender == self._control.unique_name:
                if method == "GetId":
                    return list(self._calls)
            elif destination != message_bus.bus_name:
                self._calls.append(Call(sender, path, method, message.body))

    @property
    def scanning(self) -> bool:
        """Whether some connection has started a discovery and not itself stopped it."""
        wanted = {}
        for call in self.calls:
            if call.method in ("StartDiscovery", "StopDiscovery") and call.path == self.adapter:
                wanted[call.sender] = call.method == "StartDiscovery"
        return any(wanted.values())

    def flaws(self) -> list[str]:
        """What a client has done that would go wrong with a real BlueZ or a real phone."""
        flaws, filters = [], {}
        for call in self.calls:
            if call.method == "SetDiscoveryFilter":
                filters[call.sender] = {name: value for name, (_, value) in call.arguments[0].items()}
            elif call.method == "StartDiscovery":
                if call.path != self.adapter:
                    flaws.append(f"scanned with {call.path}, which is switched off")
                if filters.get(call.sender) != {"Transport": "le", "DuplicateData": True}:
                    flaws.append(f"scanned with the filter {filters.get(call.sender)}")
            elif call.method in ("Connect", "Pair", "Set"):
                flaws.append(f"called {call.method} on {call.path}")
        return flaws

    def advertise(self, data: bytes, uuid: str = FIDO_UUID, *, known_device: bool = False):
        """Announces `data` once, from a new address."""
        address = "4A:00:00:00:" + next(self._device_numbers).to_bytes(2).hex(":").upper()
        path = f"{self.adapter}/dev_{address.replace(':', '_')}"
        service_data = ("a{sv}", {uuid: ("ay", data)})
        properties = {"Address": ("s", address), "Adapter": ("o", self.adapter), "RSSI": ("n", -50)}
        properties["ServiceData"] = ("a{sv}", {}) if known_device else service_data
        self._call("/", _MOCK, "AddObject", "ssa{sv}a(ssss)", path, _DEVICE, properties, [])
        self._call("/", _MOCK, "AnnounceObject", "o", path)
        if known_device:
            self._call(path, _PROPERTIES, "Set", "ssv", _DEVICE, "ServiceData", service_data)

    def switch_off(self):
        self._set_powered(self.adapter, False)

    def refuse_scans(self, error: str = "org.bluez.Error.NotReady"):
        code = f"raise dbus.exceptions.DBusException('Refused', name={error!r})"
        self._call(self.adapter, _MOCK, "AddMethod", "sssss", _ADAPTER, "StartDiscovery", "", "", code)

    def _start_bus(self):
        folder = Path(self._resources.enter_context(tempfile.TemporaryDirectory(prefix="bus-")))
        self._address = f"unix:path={folder}/socket"
        self.env = {"DBUS_SYSTEM_BUS_ADDRESS": self._address}
        (folder / "bus.conf").write_text(_CONFIGURATION.format(address=self._address))
        options = "--nofork", "--nosyslog", "--print-address", f"--config-file={folder}/bus.conf"
        bus = self._spawn("dbus-daemon", *options, stderr=subprocess.PIPE)
        if not bus.stdout.readline():
            raise RuntimeError(f"dbus-daemon did not start: {bus.stderr.read().decode()}")
        self._control = self._resources.enter_context(open_dbus_connection(self._address))

    def _start_bluez(self):
        self._spawn(SYSTEM_PYTHON, "-m", "dbusmock", "--system", "--template", "bluez5", "--logfile", "/dev/null")
        wait_until(lambda: self._send(message_bus.NameHasOwner("org.bluez"))[0], "the mock BlueZ")
        announce = "self.object_manager_emit_added(args[0])"
        self._call("/", _MOCK, "AddMethod", "sssss", _MOCK, "AnnounceObject", "o", "", announce)
        for number, powered in enumerate(self._powered):
            (path,) = self._call("/", "org.bluez.Mock", "AddAdapter", "ss", f"hci{number}", "desktop")
            self._set_powered(path, powered)

    def _set_powered(self, adapter: str, powered: bool):
        self._call(adapter, _PROPERTIES, "Set", "ssv", _ADAPTER, "Powered", ("b", powered))

    def _spawn(self, *command: str, stderr=None) -> subprocess.Popen:
        process = subprocess.Popen(command, env={"PATH": "/usr/bin"} | self.env, stdout=subprocess.PIPE, stderr=stderr)
        self._resources.enter_context(process)
        self._resources.callback(process.kill)
        return process

    def _call(self, path: str, interface: str, method: str, signature: str, *arguments):
        return self._send(new_method_call(DBusAddress(path, "org.bluez", interface), method, signature, arguments))

    def _send(self, message):
        return unwrap_msg(self._control.send_and_get_reply(message, timeout=PATIENCE))
