"""Does the job in its argument with the Python package, and prints the figures. package_client.mjs does the same."""

import json
import os
import statistics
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


def time_calls(pin, accounts, options, calls):
    key, times = Key(pin=pin), []
    account, *_ = [register(key, f"user{number}") for number in range(accounts)]
    for _ in range(calls):
        start = time.perf_counter()
        key.get(options, origin=ORIGIN, account=account)
        times.append(time.perf_counter() - start)
    return {"milliseconds": statistics.median(times) * 1000}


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
