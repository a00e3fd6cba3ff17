"""Running a journey: nodes are generators that yield steps, receive the answers, and return an outcome."""

from collections.abc import Generator
from dataclasses import dataclass, field

from ..web import Request, Response
from .rest import error
from .steps import Callback, Step
from .users import User

_ONWARD = ("success", "true", "outcome")


@dataclass
class Outcome:
    node: str
    outcome: str
    details: dict = field(default_factory=dict)


class Throw(Exception):
    """The real node would throw here, which ends the journey with an error."""


class Ended(Exception):
    """The journey is over: with `failure` as its last response, or else in success."""

    def __init__(self, failure: Response | None = None):
        self.failure = failure


def login_failure() -> Response:
    return error(401, "Login failure", {"failureUrl": ""})


def timed_out() -> Response:
    return error(401, "Session has timed out", {"errorCode": "110"})


class Run:
    """One pass through a journey, and the state that its nodes share."""

    def __init__(self, am, nodes):
        self.am = am
        self.request: Request | None = None  # The request being answered.
        self.step: Step | None = None  # The step awaiting an answer.
        self.username: str | None = None
        self.password: str | None = None
        self.new_device = None
        self.details: dict = {}  # What the current node adds to its Outcome.
        self._steps = self._walk(nodes)

    @property
    def user(self) -> User | None:
        return self.am.users.get(self.username)

    def active_user(self) -> User:
        if not (self.user and self.user.active):
            raise Throw(f"the journey has no active user (name: {self.username!r})")
        return self.user

    def advance(self, request: Request, answers: list[dict] | None) -> Step:
        """Runs to the next step, or raises Ended."""
        self.request = request
        try:
            self.step = self._steps.send(answers)
        except StopIteration:
            raise Ended from None
        return self.step

    def reject(self, why: str, outcome: str = "failure") -> str:
        self.details["reason"] = why
        self.am.complain(f"outcome {outcome}: {why}")
        return outcome

    def _walk(self, nodes):
        for node in nodes:
            self.details = {}
            try:
                outcome = yield from node.steps(self)
            except Throw as throw:
                self.am.outcomes.append(Outcome(node.name, self.reject(str(throw), "threw"), self.details))
                raise Ended(error(500, "Authentication Error!!")) from None
            self.am.outcomes.append(Outcome(node.name, outcome, self.details))
            if outcome in node.branches:
                yield from self._walk(node.branches[outcome])
            elif outcome not in _ONWARD:
                raise Ended(login_failure())


class Node:
    """Subclasses define `process(run)`, which returns the outcome. One that asks the client is a generator."""

    oldest_version = (6, 5)
    branches: dict = {}  # `on` replaces it; nothing alters it.

    @property
    def name(self) -> str:
        return type(self).__name__

    def on(self, **branches: list["Node"]) -> "Node":
        """Gives outcomes their own nodes to run. An empty list lets the journey go straight on."""
        self.branches = self.branches | branches
        return self

    def steps(self, run: Run) -> Generator[Step, list[dict], str]:
        if run.am.version < self.oldest_version:
            raise ValueError(f"AM {run.am.version} has no such {self.name} node")
        result = self.process(run)
        return (yield from result) if isinstance(result, Generator) else result


def ask(callback: Callback):
    """Sends one callback as a step, and returns its input values by suffix."""
    (values,) = yield Step([callback])
    return values
