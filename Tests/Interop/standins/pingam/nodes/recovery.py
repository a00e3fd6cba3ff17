"""Showing and spending recovery codes."""

from dataclasses import dataclass

from ..journey import Node, ask
from ..steps import Callback
from .collectors import text_output
from .scripts import recovery_codes_script


@dataclass
class RecoveryCodeDisplay(Node):
    """Shows the codes of the device just registered. The real heading is localised."""

    heading: str = "Your Recovery Codes"

    def process(self, run):
        if device := run.new_device:
            yield from ask(text_output(recovery_codes_script(self.heading, device.recovery_codes, device.name), 4))
        return "outcome"


@dataclass
class RecoveryCodeCollector(Node):
    prompt: str = "Enter Recovery Code"

    def process(self, run):
        code = (yield from ask(Callback("Name", {"prompt": self.prompt}, {"": ""})))[""]
        devices = run.active_user().webauthn_devices
        for device in devices[:1] if run.am.version[:2] == (8, 0) else devices:
            if code in device.recovery_codes:
                device.recovery_codes.remove(code)
                return "true"
        return "false"
