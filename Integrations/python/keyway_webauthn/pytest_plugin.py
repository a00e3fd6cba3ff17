"""The fixtures `security_key` and `make_security_key`, and the keys' side of the story in a failure's report."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Generator, Iterator
from typing import Any

import pytest

from ._handle import Handle
from ._key import Key
from ._report import Report


@pytest.fixture
def make_security_key() -> Iterator[Callable[..., Key]]:
    """Makes virtual keys from `Key`'s arguments, and closes them after the test."""
    with contextlib.ExitStack() as keys:

        def make(**arguments: Any) -> Key:
            __tracebackhide__ = True  # The arguments may hold a PIN.
            key = Key(**arguments)
            keys.callback(key.close)
            if isinstance(Handle.watcher, Report):
                Handle.watcher.include(key._handle)
            return key

        yield make


@pytest.fixture
def security_key(make_security_key: Callable[..., Key]) -> Key:
    """A fresh virtual key with no PIN."""
    return make_security_key()


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_protocol() -> Generator[None, Any, None]:
    outer, Handle.watcher = Handle.watcher, Report()
    yield
    Handle.watcher = outer


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport() -> Generator[None, Any, None]:
    report = (yield).get_result()
    if report.failed and isinstance(Handle.watcher, Report):
        report.sections.extend(Handle.watcher.sections())
