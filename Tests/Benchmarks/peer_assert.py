"""`peer_assert.py SOCKET ORIGIN`: what `keyway assert` does, as a python-fido2 script.

It leaves the tests' support code alone, since importing that would count against python-fido2.
"""

import json
import socket
import sys
from types import SimpleNamespace

from fido2.client import DefaultClientDataCollector, Fido2Client
from fido2.hid import CtapHidDevice
from fido2.hid.base import HidDescriptor

key = socket.socket(socket.AF_UNIX)
key.connect(sys.argv[1])
connection = SimpleNamespace(write_packet=key.sendall, read_packet=lambda: key.recv(64, socket.MSG_WAITALL))
device = CtapHidDevice(HidDescriptor(sys.argv[1], 0, 0, 64, 64, None, None), connection)
client = Fido2Client(device, DefaultClientDataCollector(sys.argv[2]))
print(json.dumps(dict(client.get_assertion(json.load(sys.stdin)).get_response(0))))
