import numpy as np
import pytest
from browsing import assert_fits_a_phone, chromium, hold_like_a_phone, needs_chromium, wait_for
from selenium.webdriver import ActionChains, Keys

from facewire.bench.opinion import Pair, Sitting, interval, summarise
from facewire.bench.ratings import read_ratings
from facewire.bench.tables import data_url
from facewire.cli.common.local_page import json_reply, packaged, serve_page

URL = data_url(np.zeros((8, 8, 3), np.uint8))
PAIRS = [Pair(URL, URL, "=a.jpg", "face", codec, 231) for codec in ("facewire", "WebP", "JPEG", "AVIF")]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "ratings.csv"


def answer(sitting, *answers):
    for each in answers:
        sitting.answer({"ticket": sitting.state()["ticket"], "answer": each})


def scores(path):
    return [int(rating["score"]) for rating in read_ratings(path)]


@pytest.mark.parametrize("score", [0, 6, 2.5, "3", True, None, []])
def test_a_score_is_checked(path, score):
    with pytest.raises(ValueError, match="a score is a whole number from 1 to 5"):
        answer(Sitting(PAIRS, path), score)


def test_a_sitting_that_was_stopped_resumes_and_a_finished_one_does_not(path):
    first = Sitting(PAIRS, path)
    answer(first, 1, 2)
    again = Sitting(PAIRS, path)
    assert again.state() == first.state()
    assert Sitting(PAIRS, path, "Ann").state()["done"] == 0
    answer(again, 3, 4)
    assert {(rating["rater"], rating["codec"]) for rating in read_ratings(path)} == {
        (first.rater, pair.codec) for pair in PAIRS
    }
    assert Sitting(PAIRS, path).rater != first.rater


def test_an_old_tab_or_a_repeated_request_files_nothing(path):
    old = {"ticket": Sitting(PAIRS, path, "Ann").state()["ticket"], "answer": 5}
    assert not Sitting(PAIRS, path, "Bob").answer(old)["taken"]
    sitting = Sitting(PAIRS, path, "Ann")
    assert [sitting.answer(old)["taken"] for _ in range(2)] == [True, False]
    assert scores(path) == [5]


def test_undo_takes_back_only_ones_own_rating(path):
    ann, bob = Sitting(PAIRS, path, "=Ann"), Sitting(PAIRS, path, "Bob")
    answer(ann, 1)
    answer(bob, 2)
    answer(ann, "undo", "undo", 3)
    assert scores(path) == [2, 3]


def test_a_file_that_a_spreadsheet_saved_goes_on(path):
    path.write_bytes(b"score,rater,name,region,codec,bytes,remark\r\n2,Zo\xeb,b.jpg,face,WebP,54,soft")
    answer(Sitting(PAIRS[:1], path, "Ann"), 4)
    assert path.read_bytes().splitlines()[1:] == [
        b"2,Zo\xeb,b.jpg,face,WebP,54,soft",
        b"4,Ann,'=a.jpg,face,facewire,231,",
    ]


@pytest.mark.parametrize("line", ["Ann,a.jpg,face,WebP,231,9", "Ann,a.jpg", "Ann,a.jpg,face,WebP,231,3,4"])
def test_a_bad_line_is_named_before_anyone_rates(path, line):
    path.write_text(f"rater,name,region,codec,bytes,score\n{line}\n")
    with pytest.raises(ValueError, match=r"ratings.csv, line 2: expected rater,name"):
        Sitting(PAIRS, path)


def test_intervals_stay_on_the_scale():
    assert interval([3]) == interval([1, 5]) == (1, 5)
    assert interval([5] * 4) == pytest.approx((5 - 3.182 * 0.5 / 2, 5), abs=1e-3)
    assert interval([2, 4] * 8) == pytest.approx((2.45, 3.55), abs=0.01)


def test_the_summary_names_a_winner_only_beyond_doubt(path):
    for count, outcome in ((1, "leads"), (5, "wins")):
        for pair, score in zip(PAIRS, (5, 2), strict=False):
            for rater in range(count):
                answer(Sitting([pair], path, str(rater)), score)
        assert f"facewire {outcome}, with an opinion score of 5.0 to 2.0 for WebP" in summarise(path).verdict


@needs_chromium
def test_the_page_in_a_browser(path):
    sitting, failures = Sitting(PAIRS, path), []

    def answering(request):
        if failures:
            raise failures.pop()
        return json_reply(sitting.answer(request))

    def press(*keys, holding=None):
        wait_for(lambda: browser.find_element("tag name", "body").get_attribute("aria-busy") == "false")
        chain = ActionChains(browser)
        (chain.key_down(holding).send_keys(*keys).key_up(holding) if holding else chain.send_keys(*keys)).perform()

    def says(text):
        wait_for(lambda: text in browser.find_element("id", "status").text)

    views = {"/": packaged("facewire.cli.bench", "rating.html"), "/state": lambda: json_reply(sitting.state())}
    with serve_page(views, {"/answer": answering}) as url, chromium() as browser:
        hold_like_a_phone(browser)
        browser.get(url)
        key = "return dispatchEvent(new KeyboardEvent('keydown', {key: arguments[0], cancelable: true}))"
        assert browser.execute_script(key, "F5")
        press("5", holding=Keys.CONTROL)
        press(Keys.TAB, Keys.TAB, Keys.ENTER)
        says("Pair 2 of 4")
        assert_fits_a_phone(browser)
        press()
        browser.execute_script(f"{key.removeprefix('return')}; {key}", "3")
        says("Pair 3 of 4")
        assert scores(path) == [2, 3]
        press(Keys.BACKSPACE)
        says("Pair 2 of 4")
        failures.append(ValueError("dropped"))
        press("1")
        says("Press again")
        for score in "454":
            press(score)
        says("That was the last pair")
        press()
        browser.find_element("id", "finish").click()
        says("Thank you")
    assert scores(path) == [2, 4, 5, 4]
    assert sitting.is_over
