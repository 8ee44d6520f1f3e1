import io
from collections import Counter

import cv2
import numpy as np
import pytest

from facewire.codec import StreamError, VideoDecoder, VideoEncoder, decode_video, describe, record
from facewire.codec.bitstream.packets import unwrap_lossy
from facewire.codec.bitstream.payloads import read_lossy_payload
from facewire.models.clips import open_clip
from facewire.models.model import load_model

FPS, SIZE = 10, 64
NOBODY = np.full((144, 176, 3), 90, np.uint8)


@pytest.fixture(scope="module")
def man(talk_path):
    with open_clip(talk_path, FPS) as clip:
        frames = [cv2.resize(frame, NOBODY.shape[1::-1]) for frame in clip]
    return frames + frames[::-1]


@pytest.fixture(scope="module")
def woman(portrait):
    return [cv2.resize(portrait[: 420 - n % 7, n % 5 :], NOBODY.shape[1::-1]) for n in range(80)]


def sent(frames, bitrate=2400, **options):
    """Each packet, with the number of the frame that completed it."""
    encoder = VideoEncoder(bitrate, FPS, **options)
    packets = [(number, packet) for number, frame in enumerate(frames) for packet in encoder.push(frame)]
    return packets + [(len(frames) - 1, packet) for packet in encoder.flush()]


def file_of(packets):
    return packets[0][1][:1] + b"".join(record(packet) for _, packet in packets)


def received(packets):
    decoder = VideoDecoder(SIZE)
    return [frame for _, packet in packets for frame in decoder.push(packet)]


def likeness(frame, gallery):
    """Whose decoded picture, among the gallery's, a frame is nearest to."""
    return min(gallery, key=lambda name: np.abs(gallery[name].astype(int) - frame.picture).mean())


@pytest.fixture(scope="module")
def plain(man):
    return sent(man, frame_count=len(man))


@pytest.fixture(scope="module")
def lossy(man):
    return sent(man, expect_loss=0.1)


@pytest.mark.parametrize(("bitrate", "loss"), [(600, 0), (9600, 0), (1200, 0.1)])
def test_the_rate_is_kept_at_every_moment_and_used(man, bitrate, loss):
    packets, written = sent(man, bitrate, frame_count=len(man), expect_loss=loss), 8
    for number, packet in packets:
        written, time = written + 8 * len(record(packet)), number / FPS
        assert written <= bitrate * (time + (2 if time < 5 else 1))
    assert 0.95 <= written / (bitrate * len(man) / FPS) <= 1
    assert [frame.index for frame in received(packets)] == list(range(len(man)))


def test_nothing_looks_ahead(man, woman):
    first, second = sent(man[:30]), sent(man[:20] + woman[:10])
    early = [packet for packet in first if packet[0] < 20]
    assert len(early) > 2 and second[: len(early)] == early


def test_the_decoder_follows_the_encoder(man):
    encoder = VideoEncoder(2400, FPS)
    decoder = VideoDecoder(SIZE)
    for packet in [packet for frame in man[:25] for packet in encoder.push(frame)] + encoder.flush():
        decoder.push(packet)
    ours, theirs = (
        encoder._packetiser.inter_encoder.reconstruction.animation,
        decoder._depacketiser._reconstruction.animation,
    )
    assert np.array_equal(ours.parameters, theirs.parameters)
    assert np.array_equal(ours.texture, theirs.texture) and np.array_equal(ours.backdrop, theirs.backdrop)


def test_nobody_in_view_is_shown_as_such_and_keeps_the_timeline(man):
    statuses = [frame.status for frame in received(sent([NOBODY] * 10 + man[:20] + [NOBODY] * 15 + man[20:40]))]
    assert len(statuses) == 65
    assert set(statuses[:10] + statuses[33:45]) == {"absent"}
    assert set(statuses[12:30] + statuses[55:]) == {"live"}


def test_a_cut_starts_a_new_likeness(man, woman):
    packets = sent(man[:30] + woman[:30])
    frames = received(packets)
    gallery = {"man": frames[20].picture, "woman": frames[-1].picture}
    assert describe(file_of(packets))["likenesses"] == 2
    assert {likeness(frame, gallery) for frame in frames[30:] if frame.status != "waiting"} == {"woman"}
    assert frames[40].status == "live"


def test_a_clip_too_short_for_a_picture_names_the_rate_needed(man):
    with pytest.raises(ValueError, match=r"too short to hold a picture at 600 bit/s: it needs \d+ bit/s") as refusal:
        VideoEncoder(600, FPS, frame_count=3)
    needed = int(str(refusal.value).split()[-2])
    packets = sent(man[:3], needed, frame_count=3)
    assert 8 * len(file_of(packets)) <= needed * 3 / FPS
    assert received(packets)[0].status == "live"


def test_a_plain_stream_refuses_a_packet_out_of_turn(plain):
    decoder = VideoDecoder(SIZE)
    decoder.push(plain[0][1])
    with pytest.raises(StreamError, match="out of order"):
        decoder.push(plain[2][1])
    assert decoder.push(plain[1][1])[0].index == 1


@pytest.mark.parametrize("fault", ["cut short", "damaged"])
def test_a_recording_decodes_as_far_as_it_is_sound(plain, fault):
    data = bytearray(file_of(plain))
    data[len(data) // 2] ^= 1
    video = decode_video(io.BytesIO(data[: len(data) // 2] if fault == "cut short" else data), SIZE)
    frames = list(video)
    assert 10 < len(frames) < 50
    assert video.problems == [f"the recording is {fault}: all after {len(frames) / FPS} s is missing"]
    assert np.array_equal(frames[-1].picture, received(plain)[len(frames) - 1].picture)


def test_interpolation_keeps_the_duration_and_adds_new_pictures(plain, man):
    frames = list(decode_video(io.BytesIO(file_of(plain)), SIZE, fps=30))
    assert len(frames) == 3 * len(man)
    assert np.array_equal(frames[30].picture, received(plain)[10].picture)
    assert not np.array_equal(frames[30].picture, frames[31].picture)


def test_a_lost_packet_freezes_only_its_own_frames(lossy):
    decoder = VideoDecoder(SIZE)
    spans = [decoder.push(packet) for _, packet in lossy]
    lost = [number for number, span in enumerate(spans) if span][3]
    missed = {frame.index for frame in spans[lost]}
    for frame, whole in zip(received(lossy[:lost] + lossy[lost + 1 :]), received(lossy), strict=True):
        assert frame.status == ("frozen" if frame.index in missed else whole.status)
        assert frame.index in missed or np.array_equal(frame.picture, whole.picture)


def test_a_lost_renewal_of_the_likeness_freezes_the_same_person(lossy):
    names = [read_lossy_payload(load_model(), unwrap_lossy(load_model(), packet)).label.name for _, packet in lossy]
    renewal = next(number for number, name in enumerate(names) if name != names[0])
    heard = lossy[:renewal] + lossy[renewal + 1 :]
    statuses = [frame.status for frame in received(heard)]
    assert describe(file_of(heard))["statuses"] == Counter(statuses)
    assert set(statuses) == {"live", "frozen"} and statuses[-1] == "live"


def test_a_late_receiver_waits_and_then_sees_the_face(lossy):
    statuses = [frame.status for frame in received([packet for packet in lossy if packet[0] >= 15])]
    assert statuses[0] == "waiting" and set(statuses[40:]) == {"live"}


def test_a_cut_inside_an_outage_never_moves_the_old_face(man, woman):
    packets = sent(man[:30] + woman[:70], expect_loss=0.1)
    whole = received(packets)
    gallery = {"man": whole[20].picture, "woman": whole[-1].picture}
    after = [frame for frame in received([p for p in packets if not 25 <= p[0] < 45]) if frame.index >= 30]
    assert {likeness(frame, gallery) for frame in after if frame.status in ("live", "frozen")} == {"woman"}
    assert after[0].status == "waiting" and after[-1].status == "live"


def test_a_restarted_sender_never_moves_the_old_face(lossy, woman):
    again = sent(woman[:60], expect_loss=0.1)
    before = received(lossy)
    after = received(lossy + again[1:])[len(before) :]  # the new likeness is lost
    gallery = {"man": before[-1].picture, "woman": received(again)[-1].picture}
    assert after[0].status == "waiting"
    assert {likeness(frame, gallery) for frame in after if frame.status != "waiting"} == {"woman"}


@pytest.mark.parametrize("fps", [1, 30])
def test_the_slowest_and_fastest_frame_rates(man, fps):
    encoder = VideoEncoder(2400, fps, frame_count=30)
    packets = [(0, packet) for frame in man[:30] for packet in encoder.push(frame)]
    assert 8 * len(file_of(packets)) <= 2400 * 30 / fps
    assert Counter(frame.status for frame in received(packets))["live"] >= 27
