"""A real browser for the pages' tests."""

import os
import shutil

import pytest
from selenium import webdriver
from selenium.common import NoSuchElementException, StaleElementReferenceException
from selenium.webdriver.support.ui import WebDriverWait

PATIENCE = 120  # seconds; only a test that fails waits this long
FLAGS = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"

needs_chromium = pytest.mark.skipif(not shutil.which("chromedriver"), reason="needs Chromium and its driver")


def chromium(*flags):
    options = webdriver.ChromeOptions()
    if binary := shutil.which("chromium"):
        options.binary_location = binary
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in [*FLAGS.split(), "disable-sync", "window-size=1000,1000", *flags] + ["no-sandbox"] * as_root:
        options.add_argument(f"--{flag}")
    return webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver")))


def wait_for(condition):
    ignored = NoSuchElementException, StaleElementReferenceException
    return WebDriverWait(None, PATIENCE, 0.1, ignored).until(lambda _: condition())


def hold_like_a_phone(browser):
    metrics = {"width": 360, "height": 740, "deviceScaleFactor": 1, "mobile": True}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)


def assert_fits_a_phone(browser):
    assert browser.execute_script("return document.documentElement.scrollWidth") <= 360
    controls = browser.find_elements("css selector", "button, select, input, a")
    assert min(min(control.size.values()) for control in controls if control.is_displayed()) >= 44
