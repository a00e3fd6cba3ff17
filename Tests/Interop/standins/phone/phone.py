"""The phone as a test sees it."""

import logging
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache, lru_cache
from pathlib import Path

from support import PATIENCE, rig_unavailable, wait_until

from ..web.certificates import Authority
from .authenticator import Passkey
from .behaviour import Behaviour
from .bluetooth import FIDO_UUID, GOOGLE_UUID, SYSTEM_PYTHON, Bluetooth
from .camera import THEMES, read_qr_code
from .code import Code
from .tunnel import Tunnel
from .visit import Visit

_BATTERY_UUID = "0000180f-0000-1000-8000-00805f9b34fb"
_CTAP_2_3_SUFFIX = bytes.fromhex("a1011880")


@cache
def _has_tools() -> bool:
    found = all(map(shutil.which, ("dbus-daemon", "zbarimg", SYSTEM_PYTHON)))
    return found and subprocess.run([SYSTEM_PYTHON, "-c", "import dbusmock"], capture_output=True).returncode == 0


@lru_cache(maxsize=1)
def _readings(output: str) -> dict[str, str | None]:
    return {theme: read_qr_code(output, theme) for theme in THEMES}


class Phone:
    """A context manager. Once entered it has `env`, `tunnel_url` and, with `tls`, `ca_file`."""

    def __init__(self, bluetooth: str = "on", *, tls: bool = False):
        self.bluetooth = Bluetooth(bluetooth)
        self.passkeys: list[Passkey] = []
        self.visits: list[Visit] = []
        self.complaints: list[str] = []
        self._tls = tls

    def __enter__(self):
        if not _has_tools():
            rig_unavailable("the simulated phone needs python3-dbusmock, dbus-daemon and zbar-tools")
        with ExitStack() as resources:
            context = None
            if self._tls:
                authority = Authority(Path(resources.enter_context(tempfile.TemporaryDirectory())))
                self.ca_file, context = str(authority.file), authority.server_context()
            resources.enter_context(self.bluetooth)
            self.tunnel_url = resources.enter_context(Tunnel(self, context)).url
            self.env = self.bluetooth.env | {"KEYWAY_TUNNEL_URL": self.tunnel_url}
            self._resources = resources.pop_all()
        return self

    def __exit__(self, *_):
        self._resources.close()

    def complain(self, why: str):
        self.complaints.append(why)
        logging.getLogger("Phone").warning(why)

    def read(self, screen: Callable[[], str], timeout: float = PATIENCE) -> str:
        """Waits until `screen()` ends in a QR code that is new, and that scans under every theme. Returns its text."""

        def new_code():
            light, dark = _readings(screen()).values()
            is_new = all(visit.code.text != light for visit in self.visits)
            return light if light == dark and is_new else None

        try:
            return wait_until(new_code, "a new QR code", timeout)
        except TimeoutError as error:
            scans = {theme: text is not None for theme, text in _readings(screen()).items()}
            raise TimeoutError(f"{error}; whether the last one scans: {scans}\n{screen()[-4000:]}") from None

    def scan(self, screen: Callable[[], str], **behaviour) -> Visit:
        """Reads the terminal's QR code and opens it. The keywords are those of `Behaviour`."""
        return self.open(self.read(screen), **behaviour)

    def open(self, text: str, **behaviour) -> Visit:
        """Opens a tunnel for this FIDO:/ text, waits for the desktop to scan, and advertises."""
        visit = Visit(Code(text), Behaviour(**behaviour))
        flaws = visit.code.flaws()
        if any(visit.code.fields[key] == earlier.code.fields[key] for earlier in self.visits for key in (0, 1)):
            flaws.append("the QR code repeats an earlier one's key or secret")
        self.visits.append(visit)
        wait_until(lambda: self.bluetooth.scanning, "the desktop to scan for adverts")
        for flaw in flaws + self.bluetooth.flaws():
            self.complain(flaw)
        self._advertise(visit)
        return visit

    def _advertise(self, visit: Visit):
        behaviour = visit.behaviour
        if behaviour.strangers:
            self.bluetooth.advertise(b"\x64", _BATTERY_UUID)
            for number, advert in enumerate(visit.strangers_adverts()):
                self.bluetooth.advertise(advert, known_device=number % 2 == 1)
        if not behaviour.fault_at("advert"):
            advert = visit.code.advert(visit.advert_plaintext) + (_CTAP_2_3_SUFFIX if behaviour.long_advert else b"")
            uuid = GOOGLE_UUID if behaviour.old_uuid else FIDO_UUID
            self.bluetooth.advertise(advert, uuid, known_device=behaviour.known_device)
