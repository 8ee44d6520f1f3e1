import base64
import io
import itertools
import json
import shutil
import wave
from pathlib import Path

import av
import numpy as np
import pytest
from made_media import beep, piped
from PIL import Image

from facewire import codec
from facewire.cli.common.media import open_media
from facewire.models import clips
from facewire.models.classical.annotations import read_landmarks
from facewire.models.clip_writer import clip_writer
from facewire.models.finder import find_subject


@pytest.fixture
def photo(run, portrait_path):
    return shutil.copy(portrait_path, "a.jpg")


@pytest.fixture(scope="module")
def talk(talk_path):
    """Two seconds of frames."""
    with clips.open_clip(talk_path, 10) as clip:
        return list(clip)[:20]


def clip_bytes(frames, suffix):
    file = io.BytesIO()
    with clip_writer(file, suffix, 10) as write:
        for frame in frames:
            write(frame)
    return file.getvalue()


def frames_in(data):
    return list(codec.decode_video(io.BytesIO(data), 32))


def test_a_photo_becomes_one_packet_and_one_line(run, photo, portrait):
    result = run("face-encode", photo)
    still = codec.encode_still(portrait)
    assert Path("a.face").read_bytes() == still.data
    assert result.stderr == f"a.face: {len(still.data)} bytes, k = {still.k}, {still.quality:.1f} dB\n"


def test_options_reach_the_codec_through_pipes_as_text(run, photo, portrait):
    options = ["--bytes", "60", "-k", "20", "--region", "face", "--no-crop", "--text", "-q"]
    result = run("face-encode", "-", *options, input=Path(photo).read_bytes())
    assert base64.b64decode(result.stdout) == codec.encode(portrait, 60, k=20, region="face", crop=False)
    assert result.stderr == ""


def test_quality_sets_the_size(run, photo):
    low, high = (json.loads(run("face-encode", photo, "--quality", db, "--json", "-f").stdout) for db in (27, 32))
    assert 27 <= low["quality"] <= 27.5 and 32 <= high["quality"] <= 32.5
    assert low["bytes"] < 231 < high["bytes"] == Path("a.face").stat().st_size


@pytest.mark.parametrize("starved", [("-k", 5), ("--bytes", 24)])
def test_a_mostly_average_face_is_called_so(run, photo, starved):
    assert "mostly the average face" in run("face-encode", photo, *starved).stderr


def test_landmarks_come_from_a_file(run, photo, portrait):
    points = np.round(find_subject(portrait)[1]) + 2
    rows = "".join(f"{x + 1} {y + 1}\n" for x, y in points)
    Path("a.pts").write_text(f"version: 1\nn_points: {len(points)}\n{{\n{rows}}}\n")
    assert run("face-encode", photo, "--landmarks", "a.pts").exit_code == 0
    marked = codec.encode(portrait, landmarks=read_landmarks(Path("a.pts"), portrait.shape))
    assert Path("a.face").read_bytes() == marked != codec.encode(portrait)


def test_two_equal_faces_need_a_choice(run, portrait):
    Image.fromarray(np.hstack([portrait, portrait[:, ::-1]])).save("two.jpg")
    assert "--face" in run("face-encode", "two.jpg").stderr
    assert not Path("two.face").exists()
    assert run("face-encode", "two.jpg", "--face", 2).exit_code == 0


def test_a_bad_file_does_not_stop_a_batch(run, photo):
    Image.new("RGB", (200, 200), "grey").save("wall.png")
    Path("notes.txt").write_text("Dear diary")
    Path("out").mkdir()
    result = run("face-encode", "wall.png", "gone.jpg", photo, "notes.txt", "-o", "out", "-q")
    assert result.exit_code == 1
    wall, gone, notes, total = result.stderr.splitlines()
    assert wall.startswith("face-encode: wall.png: no face")
    assert gone == "face-encode: gone.jpg: No such file or directory"
    assert notes.startswith("face-encode: notes.txt: not a picture or a video")
    assert total == "face-encode: 3 of 4 files failed"
    assert list(Path("out").iterdir()) == [Path("out/a.face")]


def test_a_folder_is_reported_as_json(run, photo, portrait):
    Path("cards/b").mkdir(parents=True)
    for name in ("cards/a.JPG", "cards/b/c.jpeg", "cards/._a.jpg", "cards/a.decoded.png", "cards/Thumbs.db"):
        shutil.copy(photo, name)
    Image.new("RGB", (200, 200), "grey").save("cards/wall.png")
    result, still = run("face-encode", "cards", "-o", "out", "--json", "-q"), codec.encode_still(portrait)
    first, second, wall = map(json.loads, result.stdout.splitlines())
    figures = {"bytes": len(still.data), "k": still.k, "quality": pytest.approx(still.quality, abs=0.01)}
    assert first == {
        "input": str(Path("cards/a.JPG")),
        "output": str(Path("out/a.face")),
        **figures,
        "mostly_average": False,
    }
    assert Path(second["output"]).read_bytes() == still.data
    assert (list(wall), wall["error"][:7], result.exit_code) == (["input", "error"], "no face", 1)


def test_a_caption_reaches_the_terminal_and_the_picture_as_text(run, photo):
    assert run("face-encode", photo, "--caption", "Zoë\x1b[2J\n李\u3000明").exit_code == 0
    assert 'caption "Zoë?[2J?李\u3000明"' in run("face-decode", "a.face").stderr
    assert " Zoë?[2J?李\u3000明\n" in run("face-info", "a.face").stdout
    with Image.open("a.decoded.png") as image:
        assert image.text["Title"] == "Zoë [2J 李\u3000明"


@pytest.mark.parametrize("name", ["JPEG", "PNG", "PPM", "BMP"])
def test_pictures_in_a_pipe_are_video_from_the_start(talk, monkeypatch, name):
    film = io.BytesIO()
    for frame in talk * 20:
        Image.fromarray(frame).save(film, name)
    pipe = piped(film.getvalue())
    monkeypatch.setattr("facewire.cli.common.media.open_input", lambda path: pipe)
    with open_media(Path("-")) as (file, is_photo), clips.open_clip(file, 25) as clip:
        frames = list(itertools.islice(clip, 20))
        assert pipe.read(1)  # a camera's never end
    assert not is_photo
    assert np.abs(np.array(frames, int) - talk).mean() < 5


def test_nothing_is_replaced_without_force(run, photo):
    Path("a.face").write_bytes(b"old")
    assert run("face-encode", photo).stderr == "face-encode: a.jpg: a.face exists; -f replaces it\n"
    assert Path("a.face").read_bytes() == b"old"
    assert run("face-encode", photo, "-f").exit_code == 0
    assert Path("a.face").read_bytes() != b"old"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("a.jpg --bitrate 1200", "--bitrate does not apply to a photo; its size is set by --bytes"),
        ("a.jpg --expect-loss 0.1", "--expect-loss does not apply to a photo"),
        ("b.mp4 --bytes 233", "--bytes does not apply to a video; its size is set by --bitrate"),
        ("b.mp4 --expect-loss nan", "'nan' is not a number"),
        ("a.jpg --bytes 23", "23 is not in the range 24<=x<=4000"),
        ("a.jpg --json -o -", "--json takes standard output"),
        (f"a.jpg --caption {'é' * 41}", "at most 80 bytes of UTF-8, not 82"),
        ("a.jpg --voice", "--voice does not apply to a photo"),
        ("b.mp4 --voice", "b.mp4: the clip has no sound track"),
        ("--camera --voice -o c.face", "--camera gives no sound"),
        ("a.jpg --quality 40 --bytes 100", "in 100 bytes, not 40"),
        ("b.mp4 --quality 30", "--quality does not apply to a video"),
        ("a.jpg -o c.png", "c.png would hold a face stream"),
        ("a.jpg -o new/", "the folder new/ does not exist"),
        ("a.jpg --camera", "Give either INPUT or --camera"),
        ("--camera", "--camera needs -o"),
    ],
)
def test_refusals_write_nothing(run, photo, talk_path, arguments, message):
    shutil.copy(talk_path, "b.mp4")
    result = run("face-encode", *arguments.split())
    assert result.exit_code != 0
    assert message in result.stderr
    assert sorted(path.name for path in Path().iterdir()) == ["a.jpg", "b.mp4"]


@pytest.mark.parametrize("suffix", [".mp4", ".y4m"])
def test_a_clip_can_be_piped(run, talk, suffix):
    result = run("face-encode", "-", "--bitrate", 1200, input=clip_bytes(talk, suffix))
    assert len(frames_in(result.stdout_bytes)) == 20
    allowed_seconds = 2 if suffix == ".mp4" else 4  # a pipe's length is not known, so it may run two seconds ahead
    assert len(result.stdout_bytes) <= 1200 / 8 * allowed_seconds


def vowel(count):
    return sum(beep(count, 8000 * 4 / harmonic) // 6 for harmonic in range(1, 9))


def test_voice_and_caption_go_from_clip_to_clip(run, talk):
    with Path("a.mkv").open("wb") as file, clip_writer(file, ".mkv", 10, sound=True) as write:
        for number, frame in enumerate(talk):
            write(frame, vowel(800) if 10 <= number < 15 else None)
    assert "the audio track is ignored; --voice sends it" in run("face-encode", "a.mkv", "-o", "mute.face").stderr
    assert "no sound to save as '.wav'" in run("face-decode", "mute.face", "-o", "a.wav").stderr
    assert "with voice" in run("face-encode", "a.mkv", "--voice", "--caption", "Zoë").stderr
    assert Path("a.face").stat().st_size <= 600
    assert json.loads(run("face-info", "a.face", "--json").stdout)["voice"]

    assert 'caption "Zoë"' in run("face-decode", "a.face", "-o", "b.mp4", "--fps", 25, "--size", 32).stderr
    assert run("face-decode", "a.face", "-o", "a.wav").exit_code == 0
    with clips.open_clip("b.mp4", sound=True) as clip, wave.open("a.wav") as alone, av.open("b.mp4") as tagged:
        assert tagged.metadata["title"] == "Zoë"
        sounds = np.concatenate([sound for _, sound in clip.with_sound()]), np.frombuffer(alone.readframes(-1), "<i2")
    for sound in sounds:
        assert len(sound) == 16000
        assert np.flatnonzero(sound > sound.max() / 3)[[0, -1]] == pytest.approx([8000, 12000], abs=480)


def test_a_clip_with_nobody_in_it_is_refused(run):
    Path("wall.y4m").write_bytes(clip_bytes([np.full((64, 64, 3), 128, np.uint8)] * 20, ".y4m"))
    assert run("face-encode", "wall.y4m").stderr == "face-encode: wall.y4m: no face was found in any frame\n"
    assert not Path("wall.face").exists()


def test_ctrl_c_ends_a_camera_recording_well(run, talk, monkeypatch):
    class Camera:
        def __init__(self, index):
            self.shots = iter(talk)
            self.isOpened = self.set = self.release = lambda *_: True

        def read(self):
            for shot in self.shots:
                return True, shot[..., ::-1].copy()
            raise KeyboardInterrupt

    monkeypatch.setattr(clips.cv2, "VideoCapture", Camera)
    monkeypatch.setattr(clips, "monotonic", iter(np.arange(20) / 10).__next__)
    assert run("face-encode", "--camera", "-o", "me.face").exit_code == 0
    assert len(frames_in(Path("me.face").read_bytes())) == 20
