"""Nodes that steer a journey: pages, decisions, waits, detours and ends."""

import secrets
import time
from dataclasses import dataclass, field
from urllib.parse import urlencode

from ..journey import Ended, Node, Throw, ask, login_failure, timed_out
from ..steps import Callback, Step
from .collectors import Password, Username, confirmation

NOT_PRESSED = 100


class Page(Node):
    """Shows several nodes as one step; keywords are `stage`, `header`, `description` or any other member.

    The page comes again while any node is unsatisfied. Its outcome is that of its last node.
    """

    def __init__(self, *nodes: Node, **members):
        self.nodes = nodes
        self.members = members

    def process(self, run):
        asking = [None] * len(self.nodes)
        while True:
            asking = [entry or _started(node, run) for entry, node in zip(asking, self.nodes, strict=True)]
            answers = iter((yield Step([each for _, step in asking for each in step.callbacks], self.members)))
            for index, (steps, step) in enumerate(asking):
                try:
                    asking[index] = steps, steps.send([next(answers) for _ in step.callbacks])
                except StopIteration as end:
                    asking[index], outcome = None, end.value
            if not any(asking):
                return outcome


def _started(node: Node, run):
    steps = node.steps(run)
    return steps, next(steps)


class CheckPassword(Node):
    def process(self, run):
        return "true" if run.user and run.user.active and run.user.password == run.password else "false"


class Login(Node):
    """A page that asks for "User Name" and "Password", and then checks them."""

    def process(self, run):
        yield from Page(Username(), Password(), stage="UsernamePassword", header="Sign In").steps(run)
        return CheckPassword().process(run)


@dataclass
class AsUser(Node):
    """Names the journey's user without a step."""

    username: str

    def process(self, run):
        run.username = self.username
        return "outcome"


@dataclass
class PollingWait(Node):
    """Sends `polls` waits and refuses a client that comes back early. The exit button gives "exited"."""

    milliseconds: int = 50
    polls: int = 1
    exit_button: bool = False
    button_preset: int = NOT_PRESSED

    def process(self, run):
        wait = Callback("PollingWait", {"waitTime": str(self.milliseconds), "message": "Waiting for response..."})
        button = [confirmation(["Cancel"], default=0, preset=self.button_preset)] if self.exit_button else []
        for _ in range(self.polls):
            sent = time.monotonic()
            answers = yield Step([wait, *button])
            if button and answers[1][""] == 0:
                return "exited"
            if time.monotonic() - sent < self.milliseconds / 1000:
                return run.reject("the client did not wait for waitTime")
        return "outcome"


@dataclass
class Redirect(Node):
    """Sends the user to a provider at `am.elsewhere`. The step must come back with the query in `returned`."""

    returned: dict = field(default_factory=lambda: {"code": "4/a+b c", "state": secrets.token_hex(8)})

    def process(self, run):
        url = f"{run.am.elsewhere.url}/authorize?{urlencode({'state': self.returned.get('state', '')})}"
        yield from ask(Callback("Redirect", {"redirectUrl": url, "redirectMethod": "GET", "trackingCookie": True}))
        if not self.returned.items() <= run.request.query.items():
            return run.reject(f"the query {run.request.query} lacks the provider's {self.returned}")
        return "outcome"


@dataclass
class Suspend(Node):
    """Stops the journey and adds the link that resumes it, once, to `am.emails`."""

    message: str = "An email has been sent to your inbox."

    def process(self, run):
        suspended_id = secrets.token_urlsafe(20)
        run.am.suspended[suspended_id] = run
        query = urlencode({"realm": run.am.realm_path, "suspendedId": suspended_id})
        run.am.emails.append(f"{run.am.base_url}/XUI/?{query}")
        yield from ask(Callback("SuspendedTextOutput", {"message": self.message, "messageType": "0"}))
        if run.am.suspended.pop(suspended_id, None):
            raise Throw("a suspended step was posted back; only its link resumes the journey")
        return "outcome"


@dataclass
class Forever(Node):
    """Repeats a node's step, whatever the answer."""

    node: Node

    def process(self, run):
        while True:
            yield _started(self.node, run)[1]


class Expire(Node):
    """The journey turns out to have timed out."""

    def process(self, run):
        raise Ended(timed_out())


class Success(Node):
    def process(self, run):
        raise Ended


class Failure(Node):
    def process(self, run):
        raise Ended(login_failure())
