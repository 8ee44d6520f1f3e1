import json

import pytest

from facewire.models.clips import open_clip


def test_a_headless_end_records_the_other(call_ends, spoken_clip, tmp_path):
    end = call_ends("satcom-2400", spoken_clip, "--headless")
    first = end(0, "-o", "first/", "--seconds", 600)
    first.wait_for("in the clear")
    second = end(1, "--callsign", "BOB", "--seconds", 600)
    first.wait_for("ended")
    assert first.stop() == 0
    second.stop()
    (entry,) = map(json.loads, (tmp_path / "first/log.jsonl").read_text().splitlines())
    assert (entry["kind"], entry["sender"]) == ("call", "BOB")
    with open_clip(next((tmp_path / "first").glob("*.mp4")), 10, sound=True) as clip:
        assert any(sound.any() for _, sound in clip.with_sound())


def test_a_headless_call_that_nobody_answers_fails(run, ear, talk_path):
    route = "--listen", 0, "--to", ear.getsockname()[1]
    result = run("face-link", "call", talk_path, *route, "--headless", "--seconds", 0.5)
    assert result.exit_code == 1
    assert "has no sound track: sending its pictures, and silence" in result.stderr
    assert "nobody answered: sent " in result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--listen 0 --to 9 --headless", "--headless needs an INPUT clip"),
        ("--listen 0", "A call over UDP needs both --listen and --to"),
        ("--listen 0 --to 9 --no-crop", "--no-crop goes with an INPUT clip"),
        ("--listen 0 --to 9 --link hf-600", "voice and face need 1400 bit/s"),
        ("--listen 0 --to 9 --link iridium-sbd", "iridium-sbd cannot carry a call"),
        ("PHOTO --listen 0 --to 9", "is a photo, and a call needs a clip"),
    ],
)
def test_what_cannot_work_is_refused_and_leaves_nothing(run, ear, portrait_path, tmp_path, arguments, message):
    words = [{"PHOTO": portrait_path, "9": ear.getsockname()[1]}.get(word, word) for word in arguments.split()]
    result = run("face-link", "call", *words, "-o", "call.mp4")
    assert result.exit_code != 0 and message in result.stderr
    assert not list(tmp_path.iterdir())
