"""Signs in with passkeys, over and over, at a test server of your own. Change the four routes to its own.

    locust --host http://localhost:8000 --master     # then `locust --worker` for each core, on any machine

The master registers the accounts, and deals their records out. Each passkey is on one worker, and in one sign-in at a
time, so the server sees its counter rise.
"""

import os
import secrets
from typing import Any

import requests
from gevent.queue import Queue
from locust import HttpUser, events, task
from locust.env import Environment
from locust.runners import MasterRunner, WorkerRunner

from keyway_webauthn import Passkey

ACCOUNTS = int(os.environ.get("ACCOUNTS", "1000"))
idle: "Queue[tuple[str, Passkey]]" = Queue()


def register(host: str) -> dict[str, Any]:
    browser, account = requests.Session(), f"load{secrets.token_hex(8)}"
    options = browser.post(f"{host}/begin-registration?account={account}", json={}).text
    passkey, credential = Passkey.create(options, origin=host)
    browser.post(f"{host}/finish-registration", json=credential).raise_for_status()
    return {"account": account, "record": passkey.to_json()}


@events.init.add_listener
def listen(environment: Environment, **_: Any) -> None:
    def receive(msg: Any, **_: Any) -> None:
        idle.put((msg.data["account"], Passkey.from_json(msg.data["record"])))

    environment.runner.register_message("passkey", receive)


@events.test_start.add_listener
def deal(environment: Environment, **_: Any) -> None:
    runner = environment.runner
    if not isinstance(runner, WorkerRunner):
        workers = list(runner.clients) if isinstance(runner, MasterRunner) else [None]
        for number in range(ACCOUNTS):
            runner.send_message("passkey", register(environment.host), workers[number % len(workers)])


class Visitor(HttpUser):
    @task
    def sign_in(self) -> None:
        account, passkey = idle.get()
        try:
            self.client.cookies.clear()
            options = self.client.post(f"/begin-sign-in?account={account}", json={}, name="/begin-sign-in")
            if options.ok:
                self.client.post("/finish-sign-in", json=passkey.get(options.text, origin=self.host))
        finally:
            idle.put((account, passkey))
