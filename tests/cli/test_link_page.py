import os
import shutil
from functools import partial

import pytest
from selenium import webdriver
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.ui import Select, WebDriverWait

from facewire.channel.profiles import PROFILES
from facewire.cli.link.page import demo_page
from facewire.link.demo import Demo, Source
from facewire.models.clips import open_clip

pytestmark = pytest.mark.skipif(not shutil.which("chromedriver"), reason="needs Chromium and its driver")
FLAGS = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"


@pytest.fixture
def browser():
    options = webdriver.ChromeOptions()
    if binary := shutil.which("chromium"):
        options.binary_location = binary
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in [*FLAGS.split(), "disable-sync", "window-size=920,960"] + ["no-sandbox"] * as_root:
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


def test_the_page_shows_the_call_and_its_controls_change_the_link(browser, talk_path, tmp_path):
    def find(selector):
        return browser.find_element("css selector", selector)

    def wait_for(condition):
        WebDriverWait(browser, 60, 0.1).until(lambda _: condition())

    demo = Demo(Source(partial(open_clip, talk_path), repeat=True), PROFILES["satcom-2400"], 0, "portrait")
    with demo.running(), demo_page(demo, 0) as url:
        browser.get(url)
        wait_for(lambda: find("[data-status=live] img").get_property("naturalWidth") == 256)
        assert find("[data-status=live] .title").text == "Received, reconstructed"
        assert find("figure img").get_property("naturalHeight") == 144
        wait_for(lambda: find("#packets .delivered") and " s\n" in find("#figures").text)
        browser.save_screenshot(str(tmp_path / "live.png"))

        Select(find("#link")).select_by_visible_text("vhf-9600")
        wait_for(lambda: find(".detail").text == "video at 15 frames/s")
        find("#loss").send_keys(Keys.END)
        wait_for(lambda: find("#percent").text == "60%" and demo.radio.profile.loss == 0.6)
        find("#outage").click()
        wait_for(lambda: find("#packets .outage") and find("[data-status=stale] .status").text == "STALE")
        browser.save_screenshot(str(tmp_path / "stale.png"))

        loaded = browser.execute_script("return performance.getEntriesByType('resource').map(entry => entry.name)")
        assert all(name.startswith(url) for name in loaded)
        assert browser.get_log("browser") == []
    wait_for(find("#offline").is_displayed)
