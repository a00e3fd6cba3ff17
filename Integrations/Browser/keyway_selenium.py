"""Gives Selenium's pages Keyway's virtual key: `install(driver)`. Firefox needs `options.enable_bidi = True`.

Printed by `keyway virtual browser selenium-python`. Run the tests with `keyway virtual run -- pytest`.
"""

from __future__ import annotations

from collections.abc import Mapping

from selenium.webdriver.remote.webdriver import WebDriver

from keyway_environment import EnvironmentKey
from keyway_webauthn._selenium import install_in_selenium
from keyway_webauthn._user import User


def install(driver: WebDriver, *, env: Mapping[str, str] | None = None, unchecked: bool = False) -> User:
    """Has the key of KEYWAY_DEVICE answer the driver's pages. `env` adds to the environment that `keyway` gets."""
    key = EnvironmentKey(env)
    return key.closed_with_browser(install_in_selenium(driver, key, unchecked))
