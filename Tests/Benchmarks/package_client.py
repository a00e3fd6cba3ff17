"""Does the job in its argument with the Python package, and prints the figures. package_client.mjs does the same."""

import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

from keyway_webauthn import Key

ORIGIN = "https://example.com"
OPTIONS = {"challenge": "c2VydmVyLW5vbmNlLTAwMQ"}


def register(key, name):
    """Returns the user id."""
    user = {"id": os.urandom(18).hex(), "name": name}
    options = {"rp": {}, "user": user, "pubKeyCredParams": [], "authenticatorSelection": {"residentKey": "required"}}
    key.create(OPTIONS | options, origin=ORIGIN)
    return user["id"]


def time_calls(pin, accounts, options, calls, command):
    key, times = Key(pin=pin), {"call": [], "process": []}
    account, *_ = [register(key, f"user{number}") for number in range(accounts)]
    for number in range(calls):
        if number % 40 == 0:
            start = time.perf_counter()
            json.loads(
                subprocess.run(command, input=json.dumps(options).encode(), capture_output=True, check=True).stdout
            )
            times["process"].append(time.perf_counter() - start)
        start = time.perf_counter()
        key.get(options, origin=ORIGIN, account=account)
        times["call"].append(time.perf_counter() - start)
    return {name: statistics.median(seconds) * 1000 for name, seconds in times.items()}


def megabytes(pid):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def watch_memory(ceremonies, keys):
    sizes, total = {"client": [], "keyway": []}, ceremonies * keys
    for number in range(keys):
        with Key() as key:
            register(key, "alice")
            for done in range(number * ceremonies + 1, (number + 1) * ceremonies + 1):
                key.get(OPTIONS, origin=ORIGIN)
                if done in (total // 5, total):
                    sizes["client"].append(megabytes("self"))
                    sizes["keyway"].append(megabytes(int(Path("/proc/thread-self/children").read_text())))
    return sizes


job = json.loads(sys.argv[1])
print(json.dumps({"time": time_calls, "memory": watch_memory}[job.pop("job")](**job)))
