"""Runs steps in Chromium or Firefox through Selenium."""

import contextlib
import json
import os
import socket
import sys

from selenium import webdriver
from selenium.webdriver.support.wait import WebDriverWait


def chromium():
    options = webdriver.ChromeOptions()
    options.binary_location = os.environ["CHROMIUM"]
    options.add_argument("--headless")
    return webdriver.Chrome(options, webdriver.ChromeService(os.environ["CHROMEDRIVER"]))


def firefox(closed_port):
    options = webdriver.FirefoxOptions()
    options.binary_location = os.environ["FIREFOX"]
    options.add_argument("-headless")
    options.enable_bidi = True
    # Whatever is not for this machine goes to a proxy that is not there.
    proxy = {"type": 1, "failover_direct": False, "allow_bypass": False}
    proxy |= {"http": "127.0.0.1", "http_port": closed_port, "ssl": "127.0.0.1", "ssl_port": closed_port}
    for name, value in proxy.items():
        options.set_preference(f"network.proxy.{name}", value)
    return webdriver.Firefox(options, webdriver.FirefoxService(os.environ["GECKODRIVER"]))


def run(driver, steps):
    def find(selector):
        return WebDriverWait(driver, 60, 0.1).until(lambda _: driver.find_element("css selector", selector))

    for step in steps:
        match step:
            case "goto", url:
                driver.get(url)
            case "fill", selector, text:
                find(selector).clear()
                find(selector).send_keys(text)
            case "click", selector:
                find(selector).click()
            case "wait", selector:
                find(selector)
            case "evaluate", expression:
                yield driver.execute_script(f"return {expression}")


@contextlib.contextmanager
def started(browser):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with chromium() if browser == "chromium" else firefox(unused.getsockname()[1]) as driver:
            driver.set_script_timeout(100)
            yield driver


if __name__ == "__main__":
    from keyway_selenium import install

    with started(sys.argv[1]) as driver:
        install(driver)
        print(json.dumps(list(run(driver, json.load(sys.stdin)))))
