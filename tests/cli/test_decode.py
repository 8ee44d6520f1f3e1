import base64
import io
import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from facewire import codec
from facewire.models.clips import open_clip
from facewire.models.pictures import RECONSTRUCTION, read_picture


@pytest.fixture(scope="module")
def still(portrait):
    return codec.encode(portrait)


@pytest.fixture(scope="module")
def video(talk_path):
    with open_clip(talk_path, 5) as clip:
        encoder = codec.VideoEncoder(2400, 5, frame_count=clip.frame_count)
        packets = [packet for frame in clip for packet in encoder.push(frame)] + encoder.flush()
    return encoder.header + b"".join(map(codec.record, packets))


@pytest.fixture(autouse=True)
def streams(run, still, video):
    Path("a.face").write_bytes(still)
    Path("b.face").write_bytes(video)


def frames_in(source):
    with open_clip(source) as clip:
        return clip.fps, list(clip)


def test_outputs_are_named_by_kind_and_marked(run, still):
    assert run("face-decode", "a.face", "b.face").exit_code == 0
    assert np.array_equal(read_picture("a.decoded.png"), codec.decode(still))
    with Image.open("a.decoded.png") as image:
        assert image.text == {"Comment": RECONSTRUCTION}
    fps, frames = frames_in("b.decoded.mp4")
    assert (fps, len(frames), frames[0].shape) == (5, 20, (256, 256, 3))
    assert RECONSTRUCTION.encode() in Path("b.decoded.mp4").read_bytes()


def test_a_folder_takes_the_plain_names(run):
    Path("out").mkdir()
    assert run("face-decode", "a.face", "b.face", "-o", "out", "--size", 32, "-q").stderr == ""
    assert sorted(path.name for path in Path("out").iterdir()) == ["a.png", "b.mp4"]


def test_text_goes_from_pipe_to_pipe(run, still):
    result = run("face-decode", "-", "--text", "--size", 64, input=base64.b64encode(still))
    assert np.array_equal(read_picture(result.stdout_bytes), codec.decode(still, 64))


def test_video_on_a_pipe_is_y4m_at_the_rate_asked(run, video):
    result = run("face-decode", "-", "--size", 32, "--fps", 15, input=video)
    fps, frames = frames_in(io.BytesIO(result.stdout_bytes))
    assert (result.stdout_bytes[:9], fps, len(frames)) == (b"YUV4MPEG2", 15, 60)


def test_a_cut_recording_decodes_as_far_as_it_is_sound(run, video):
    Path("cut.face").write_bytes(video[:-100])
    result = run("face-decode", "cut.face", "-o", "cut.y4m", "--size", 32, "-q")
    assert result.exit_code == 3
    assert result.stderr.startswith("face-decode: cut.face: ")
    assert 0 < len(frames_in("cut.y4m")[1]) < 20


@pytest.mark.parametrize("name", ["damaged", "cut", "header", "photo"])
def test_a_bad_stream_gets_one_line_and_no_picture(run, still, video, portrait_path, name):
    content = {
        "damaged": still[:50] + bytes([still[50] ^ 1]) + still[51:],
        "cut": still[:-20],
        "header": video[:12],
        "photo": portrait_path.read_bytes(),
    }
    Path(name).write_bytes(content[name])
    result = run("face-decode", name)
    assert (result.exit_code, len(result.stderr.splitlines())) == (1, 1)
    assert {path.name for path in Path().iterdir()} == {"a.face", "b.face", name}


def test_the_output_must_be_of_the_streams_kind(run):
    assert "a picture cannot be saved as '.mp4'" in run("face-decode", "a.face", "-o", "x.mp4").stderr
    assert "a video cannot be saved as '.png'" in run("face-decode", "b.face", "-o", "x.png").stderr
    assert {path.name for path in Path().iterdir()} == {"a.face", "b.face"}


def test_a_folder_is_decoded_into_a_new_one(run):
    assert run("face-decode", ".", "-o", "out/", "--size", 32).exit_code == 0
    assert sorted(path.name for path in Path("out").iterdir()) == ["a.png", "b.mp4"]
    assert run("face-decode", "out").stderr == "face-decode: out holds no .face files\n"


def test_info_takes_many_files_and_goes_on_past_a_bad_one(run, still):
    Path("aa.face").write_bytes(still[:-9])
    result = run("face-info", ".", "--json")
    good, bad, video = map(json.loads, result.stdout.splitlines())
    assert good == {"input": "a.face", **codec.describe(still)}
    assert (list(bad), video["kind"], result.exit_code) == (["input", "error"], "video", 1)
    assert run("face-info", "a.face", "b.face").stdout.count("input  ") == 2


@pytest.mark.parametrize("name", ["a.face", "b.face"])
def test_info_prints_every_fact(run, name):
    facts = codec.describe(Path(name).read_bytes())
    assert json.loads(run("face-info", name, "--json").stdout) == facts
    labels = [line for line in run("face-info", name).stdout.splitlines() if not line.startswith(" ")]
    assert all(label.startswith(key.replace("_", " ")) for label, key in zip(labels, facts, strict=True))
