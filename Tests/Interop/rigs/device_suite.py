"""device_suite.py FOLDER CONTROL_SOCKET [PYTEST_ARGUMENT...]: runs python-fido2's device tests on a served key.

The suite expects a robot, reached over HTTP, to unplug and plug in the key; `keyway virtual control` plays that part.
The suite resets the key that it finds, so run this only inside a rig.
"""

import http.server
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

# The key approves every touch by itself, so the robot's finger has nothing to do.
ACTIONS = {"/usb6/power/off": "unplug", "/usb6/power/on": "plug"}


def main(folder, control_socket, *arguments):
    # The suite allows a request five seconds, which an emulated machine can miss: answer first, then act, in order.
    robot = ThreadPoolExecutor(max_workers=1)

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            if action := ACTIONS.get(self.path):
                robot.submit(subprocess.run, ["keyway", "virtual", "control", "--control", control_socket, action])
            self.send_response(200)
            self.end_headers()

        def log_message(self, *_):
            pass

    server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    isolated = ["-p", "no:cacheprovider", "--config-file=/dev/null", "--rootdir=.", "--confcutdir=.", "--assert=plain"]
    controller = f"--controller=http://127.0.0.1:{server.server_port}"
    command = [
        sys.executable,
        "-B",
        "-m",
        "pytest",
        "tests/device",
        "--tb=short",
        "--disable-warnings",
        *isolated,
        controller,
        *arguments,
    ]
    return subprocess.run(command, cwd=folder).returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
