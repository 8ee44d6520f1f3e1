"""The receiver's and the demo's pages, in a real browser."""

import json
import re
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from functools import partial
from types import SimpleNamespace
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import urlopen

import pytest
from browsing import assert_fits_a_phone, chromium, hold_like_a_phone, needs_chromium, wait_for
from made_streams import as_file, call, call_packets, feed, file_packets, still
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.ui import Select

from facewire.channel.packets import Framing
from facewire.channel.profiles import PROFILES
from facewire.cli.common.local_page import Reply, serve_page
from facewire.cli.link.demo_page import demo_page
from facewire.cli.link.inbox import Inbox
from facewire.cli.link.station import Station
from facewire.link.demo import Demo, Source
from facewire.models.clips import open_clip

pytestmark = needs_chromium


@pytest.fixture(scope="module")
def browser():
    with chromium() as driver:
        hold_like_a_phone(driver)
        yield driver


@pytest.fixture
def find(browser):
    yield partial(browser.find_element, "css selector")
    browser.get("about:blank")


class Unattended:
    """A receiver and its page, on a clock that the test sets."""

    def __init__(self, output):
        self.now, self.station = 0.0, Station(output and str(output), Framing(), quiet=True)
        self.transport = SimpleNamespace(name="the radio", connected=True)
        self.inbox = Inbox(self.station, SimpleNamespace(transport=self.transport, framing=Framing()), lambda: self.now)

    def hear(self, packets, later=0.0):
        events = feed(self.station.receiver, packets, 0, self.now, "!a1b2c3d4")
        self.now += later
        for event in events + self.station.receiver.poll(self.now):
            self.station.take(event)
            self.inbox.take(event)

    def close(self):
        self.station.close()


def has_picture(image):
    return image.get_property("naturalWidth") > 0


def test_a_day_and_a_restart_later_the_inbox_says_who_sent_what(browser, find, tmp_path):
    caption = "<img src=x onerror=alert(1)> Zoë"
    with closing(Unattended(tmp_path)) as first:
        first.hear(file_packets(still(caption=caption), Framing(callsign="N0CALL")))
        first.hear(call_packets(call(), end=True) + file_packets(as_file(call())))
    yesterday = (datetime.now(UTC) - timedelta(hours=25, minutes=10)).isoformat()
    entries = map(json.loads, (tmp_path / "log.jsonl").read_text("utf-8").splitlines())
    (tmp_path / "log.jsonl").write_text("".join(json.dumps(entry | {"time": yesterday}) + "\n" for entry in entries))

    with closing(Unattended(tmp_path)) as second, second.inbox.serve(0) as url:
        browser.get(url)
        wait_for(lambda: all(has_picture(find(f"[data-number='{number}'] img")) for number in (1, 2, 3)))
        statuses = browser.find_elements("css selector", "#history .status")
        assert [status.text for status in statuses] == ["Recording", "Ended", "Received"]
        photo = find("[data-number='1']")
        assert all(text in photo.text for text in (caption, "From N0CALL claimed", "via !a1b2c3d4", "(25 hours ago)"))
        assert "outdated" not in photo.get_attribute("class")
        assert urlopen(photo.find_element("link text", "Save stream").get_attribute("href")).read() == still(
            caption=caption
        )
        assert_fits_a_phone(browser)

        find("[data-number='2'] button").click()
        wait_for(lambda: find("video").get_property("currentTime") > 0)
        find("#search").send_keys("zoë")
        wait_for(lambda: find("#history").text == photo.text)
        assert browser.get_log("browser") == []
        for name in ("log.jsonl", "..%2Fface-0001.png"):
            with pytest.raises(HTTPError, match="404"):
                urlopen(f"{url}files/{name}")


def test_the_inbox_follows_calls_and_files_as_they_come_and_stop(browser, find):
    def status(number):
        return find(f"[data-number='{number}'] .status").text

    with closing(Unattended(None)) as receiver, receiver.inbox.serve(0) as url:
        browser.get(url)
        wait_for(lambda: find("#empty").text == "Nothing yet.")
        *packets, end = call_packets(call(), end=True)
        pieces = file_packets(still(1000))
        receiver.hear(packets + pieces[:3], later=5)
        wait_for(
            lambda: (status(1), status(2)) == ("● Live", "Receiving") and has_picture(find("[data-number='1'] img"))
        )
        receiver.hear([], later=20)
        wait_for(lambda: (status(1), status(2)) == ("No signal", "Stopped"))
        assert re.match(
            rf"Stopped after 3 of {len(pieces)} pieces. Last heard at \d\d:", find("[data-number='2'] .detail").text
        )
        receiver.hear([end, *pieces[3:]])
        wait_for(lambda: (status(1), status(2)) == ("Ended", "Received") and not find("#arriving").is_displayed())
        assert urlopen(f"{url}files/face-0001.face").read() == as_file(call())
        receiver.transport.connected = False
        wait_for(lambda: "Lost the connection to the radio" in find("#notice").text)
        for stream in range(5):
            receiver.hear(file_packets(still(), Framing(stream)))
        wait_for(lambda: status(7))
        browser.execute_script("scrollTo(0, 9999)")
    wait_for(find("#banner").is_displayed)
    assert browser.execute_script("return [scrollY > 0, banner.getBoundingClientRect().top]") == [True, 0]
    assert " ago" not in find("main").text
    assert not find("#sound").is_enabled()


def test_a_call_is_heard_once_the_sound_is_on(browser, find):
    def hear_more():
        receiver.hear(call_packets(call(voice=True, caption="Base"), end=True), later=5)
        return browser.execute_script("return loudest") > 0.02

    with closing(Unattended(None)) as receiver, receiver.inbox.serve(0) as url:
        browser.get(url)
        wait_for(lambda: find("#empty").text)
        browser.execute_script("""window.loudest = 0;
            AudioBufferSourceNode.prototype.start = function () {
                loudest = Math.max(loudest, ...this.buffer.getChannelData(0));
            };""")
        assert not hear_more()
        find("#sound").click()
        wait_for(hear_more)


def test_a_link_on_another_page_opens_the_inbox(browser, find):
    with closing(Unattended(None)) as receiver, receiver.inbox.serve(0) as url:
        with serve_page({"/": lambda: Reply(f'<a href="{url}">inbox</a>'.encode())}) as other:
            browser.get(other.replace("127.0.0.1", "localhost"))
            find("a").click()
        wait_for(lambda: find("#station").text.startswith("Listening on the radio"))


def test_the_demos_page_follows_its_controls(browser, find, talk_path):
    def figure(number):
        return find(f"#figures div:nth-child({number})").text.splitlines()

    def pick(*links):
        for link in links:
            Select(find("#link")).select_by_visible_text(link)
        wait_for(lambda: demo.session.profile.name == links[-1])

    source = Source(partial(open_clip, talk_path), repeat=True)
    demo = Demo(source, PROFILES["satcom-2400"], 0, "portrait")
    with demo.running(), demo_page(demo, 0) as url:
        browser.get(url)
        wait_for(lambda: has_picture(find("[data-status=live] img")) and has_picture(find("#sent img")))
        wait_for(lambda: find("#packets .good") and figure(2)[1].endswith(" s"))
        assert_fits_a_phone(browser)

        photos = []
        for _ in range(2):
            pick("hf-2400", "lora-longfast")
            find("#loss").send_keys(Keys.HOME)
            wait_for(lambda: has_picture(find("[data-status=photo] img")) and figure(2)[2] == "of the last photo")
            photos.append(demo.session.stream.photo.tobytes())
        assert photos[0] != photos[1]
        assert figure(1)[:2] == ["Link's rate", f"{PROFILES['lora-longfast'].net_rate:.0f} bit/s"]

        pick("hf-600", "iridium-sbd", "vhf-9600")
        wait_for(lambda: "video at 15 frames/s" in find("#sent p").text and find("#percent").text == "2%")
        find("#loss").send_keys(Keys.END)
        wait_for(lambda: find("#percent").text == "60%" and demo.session.radio.profile.loss == 0.6)
        find("#cut").click()
        wait_for(lambda: demo.outage_left(time.monotonic()) or find("#packets .warn"))
        demo.add_outage(time.monotonic(), 1000)
        wait_for(lambda: re.fullmatch(r"Back in \d+ s", find("#cut").text) and figure(1)[1] == "0 bit/s")
        loaded = browser.execute_script("return performance.getEntriesByType('resource').map(entry => entry.name)")
        assert all(name.startswith(url) for name in loaded)
    wait_for(find("#banner").is_displayed)
    assert (figure(1)[1], find("#link").is_enabled()) == ("–", False)

    with demo_page(Demo(source, PROFILES["hf-1200"], 0, "portrait"), urlsplit(url).port):
        wait_for(lambda: (find("#link").get_property("value"), find("#percent").text) == ("hf-1200", "5%"))
        assert not find("#banner").is_displayed()
