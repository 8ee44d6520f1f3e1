"""Two commands through the simulator, and their pages in Chromium with its stand-in camera and microphone."""

import signal
import wave

import cv2
import numpy as np
import pytest
from browsing import PATIENCE, assert_fits_a_phone, chromium, hold_like_a_phone, needs_chromium, wait_for
from made_speech import RATE, talk
from selenium.webdriver import ActionChains
from selenium.webdriver.common.keys import Keys

from facewire.models.clips import open_clip

pytestmark = needs_chromium

LIGHT = "--fps", 5, "--size", 64
# Notes each status of the far end, and counts the loud frames that reach the speaker.
EAR = """
window.seen = new Set();
new MutationObserver(([{ target }]) => seen.add(target.dataset.status)).observe(far, { attributes: true });
window.heard = 0;
const start = AudioBufferSourceNode.prototype.start;
AudioBufferSourceNode.prototype.start = function (...when) {
  heard += this.buffer.getChannelData(0).some((sample) => Math.abs(sample) > 0.02);
  start.apply(this, when);
};
"""


class Page:
    def __init__(self, browser, url):
        browser.switch_to.new_window("window")
        self._browser, self._handle = browser, browser.current_window_handle
        browser.shown_page = self
        browser.get(url)
        browser.execute_script(EAR)
        wait_for(lambda: self["join"].is_displayed())

    @property
    def browser(self):
        if self._browser.shown_page is not self:
            self._browser.switch_to.window(self._handle)
            self._browser.shown_page = self
        return self._browser

    def __getitem__(self, name):
        return self.browser.find_element("id", name)

    def wait_until(self, name, text):
        self.wait_for_script(f"document.getElementById({name!r}).innerText.includes({text!r})")

    def wait_for_face_and_voice(self):
        self.browser.execute_script("seen.clear(); heard = 0")
        self.wait_for_script("seen.has('live') && heard > 1")
        assert self["picture"].get_property("naturalWidth") == 64

    def wait_for_script(self, condition):
        """The page itself waits: on a busy machine, asking it over and over would starve the call."""
        self.browser.execute_async_script(f"setInterval(() => {condition} && arguments[0](), 250)")


@pytest.fixture(scope="module")
def shared_browser(portrait, tmp_path_factory):
    folder = tmp_path_factory.mktemp("devices")
    # A face that keeps still is followed however many frames a busy machine skips.
    frame = cv2.cvtColor(cv2.resize(portrait, (160, 188), interpolation=cv2.INTER_AREA), cv2.COLOR_RGB2YUV_I420)
    (folder / "camera.y4m").write_bytes(b"YUV4MPEG2 W160 H188 F5:1 Ip A1:1 C420jpeg\nFRAME\n" + frame.tobytes())
    with wave.open(str(folder / "microphone.wav"), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes(talk(7, np.arange(0.1, 6.5, 0.7)).tobytes())
    with chromium(
        "use-fake-device-for-media-stream",
        "window-size=640,720",
        f"use-file-for-fake-video-capture={folder / 'camera.y4m'}",
        f"use-file-for-fake-audio-capture={folder / 'microphone.wav'}",
    ) as browser:
        browser.command_executor.client_config.timeout = 2 * PATIENCE
        browser.set_script_timeout(PATIENCE)
        yield browser


@pytest.fixture
def browser(shared_browser):
    first = shared_browser.window_handles[0]
    yield shared_browser
    for handle in set(shared_browser.window_handles) - {first}:
        shared_browser.switch_to.window(handle)
        shared_browser.close()
    shared_browser.switch_to.window(first)


def allow(browser, url, camera="granted", microphone="granted"):
    for name, setting in (("camera", camera), ("microphone", microphone)):
        permission = {"permission": {"name": name}, "setting": setting, "origin": url}
        browser.execute_cdp_cmd("Browser.setPermission", permission)


def joined(browser, url, **permissions):
    allow(browser, url, **permissions)
    page = Page(browser, url)
    page["join"].click()
    return page


def hears_nothing(udp):
    udp.settimeout(1)
    try:
        return not udp.recv(1000)
    except TimeoutError:
        return True


def test_two_people_talk_and_one_closes_the_tab_and_restarts(browser, call_ends, tmp_path):
    end = call_ends("satcom-2400", *LIGHT)
    first = end(0, "--callsign", "<b>Ann</b>", "--caption", "<i>Base</i>", "-o", "inbox/")
    second = end(1)
    ann, bob = joined(browser, first.url), joined(browser, second.url)
    for page in (ann, bob):
        page.wait_until("sending", "SENDING your face and voice")
        page.wait_for_face_and_voice()
    assert (bob["name"].text, bob["caption"].text) == ("<b>Ann</b> (claimed)", "<i>Base</i>")
    bob.browser.save_screenshot(str(tmp_path / "call.png"))

    ann["mute"].click()
    ann.wait_until("sending", "SENDING your face (muted)")
    assert bob.browser.get_log("browser") == []

    bob.browser.close()
    ann.wait_until("status", "Not sending")
    bob = Page(browser, second.url)
    assert bob["sending"].text == "Not sending"

    second.stop(signal.SIGKILL)
    wait_for(bob["banner"].is_displayed)
    bob = joined(browser, end(1).url)
    ann.wait_for_face_and_voice()
    bob.wait_for_script("seen.has('live')")

    ann["hang-up"].click()
    bob.wait_until("status", "Ended")
    assert first.process.wait(120) == 0
    assert "You hung up" in ann["sending"].text
    recordings = sorted((tmp_path / "inbox").glob("*.mp4"))
    assert len(recordings) == 2
    for path in recordings:
        with open_clip(path, 10, sound=True) as clip:
            assert any(sound.any() for _, sound in clip.with_sound())


def test_half_duplex_is_push_to_talk(browser, call_ends, tmp_path):
    end = call_ends("hf-2400", *LIGHT)
    ann, bob = joined(browser, end(0).url), joined(browser, end(1).url)
    hold_like_a_phone(bob.browser)
    for page in (ann, bob):
        wait_for(page["talk"].is_displayed)
        assert (page["sending"].text, page["channel"].text) == ("Not sending", "The channel is free")

    ActionChains(ann.browser).key_down(Keys.SPACE).perform()
    ann.wait_until("channel", "You hold the channel")
    bob.wait_until("channel", "The far end holds the channel")
    bob.wait_for_face_and_voice()
    assert_fits_a_phone(bob.browser)
    bob.browser.save_screenshot(str(tmp_path / "phone.png"))
    ActionChains(ann.browser).key_up(Keys.SPACE).perform()
    ann.wait_until("sending", "Not sending")
    bob.wait_until("channel", "The channel is free")

    ActionChains(bob.browser).click_and_hold(bob["talk"]).perform()
    ann.wait_for_face_and_voice()
    ActionChains(bob.browser).release().perform()
    bob.wait_until("sending", "Not sending")


def test_refused_permission_is_explained_and_one_device_will_do(browser, start, ear):
    command = start("call", "--listen", 0, "--to", ear.getsockname()[1], "--link", "satcom-2400")
    page = joined(browser, command.url, camera="denied", microphone="denied")
    page.wait_until("notice", "The browser was refused the camera and microphone")
    assert page["sending"].text == "Not sending" and hears_nothing(ear)

    allow(browser, command.url, camera="denied")
    page["join"].click()
    page.wait_until("notice", "There is no camera")
    page.wait_until("sending", "SENDING your voice")


def test_without_a_microphone_the_face_is_sent_and_a_second_tab_takes_over(browser, start, ear):
    command = start("call", "--listen", 0, "--to", ear.getsockname()[1], "--link", "satcom-2400")
    allow(browser, command.url)
    page = Page(browser, command.url)
    page.browser.execute_script(
        """const ask = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
        navigator.mediaDevices.getUserMedia = (wanted) =>
          wanted.audio ? Promise.reject(new DOMException("", "NotFoundError")) : ask(wanted);"""
    )
    page["join"].click()
    page.wait_until("notice", "There is no microphone")
    wait_for(lambda: page["sending"].text == "● SENDING your face")
    assert ear.recv(1000)

    joined(browser, command.url).wait_until("sending", "SENDING your face and voice")
    page.wait_until("notice", "another took over")
    page.wait_until("sending", "SENDING from another tab")


def test_a_clip_waits_for_the_button_too(browser, start, ear, talk_path):
    command = start("call", talk_path, "--listen", 0, "--to", ear.getsockname()[1], "--link", "satcom-2400")
    page = Page(browser, command.url)
    assert hears_nothing(ear)
    page["join"].click()
    wait_for(lambda: page["clip"].get_property("naturalHeight") == 144)
    page.wait_until("notice", "Your clip is over")
    assert ear.recv(1000)
