from collections import Counter

import numpy as np
import pytest
from made_video import FPS, NOBODY, SIZE, file_of, nearest, payload_of, received, sent

from facewire.codec import StreamError, VideoDecoder, VideoEncoder, describe, record
from facewire.codec.encoder.guard import Guard, Verdict
from facewire.codec.encoder.inter import InterEncoder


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
    ours, theirs = encoder._packetiser.inter_encoder.reconstruction, decoder._depacketiser._reconstruction
    assert np.array_equal(ours.animation.texture, theirs.animation.texture)
    assert np.array_equal(ours.scene().paint(SIZE), theirs.scene().paint(SIZE))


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
    assert {nearest(frame, gallery) for frame in frames[30:] if frame.status != "waiting"} == {"woman"}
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


@pytest.mark.parametrize("fps", [1, 30])
def test_the_slowest_and_fastest_frame_rates(man, fps):
    encoder = VideoEncoder(2400, fps, frame_count=30)
    packets = [(0, packet) for frame in man[:30] for packet in encoder.push(frame)]
    assert 8 * len(file_of(packets)) <= 2400 * 30 / fps
    assert Counter(frame.status for frame in received(packets))["live"] >= 27


@pytest.mark.parametrize(("bitrate", "least"), [(1200, 33.95), (2400, 36.2)])
def test_the_sample_keeps_its_quality(man, bitrate, least):
    encoder = VideoEncoder(bitrate, FPS, frame_count=40)
    for frame in man[:40]:
        encoder.push(frame)
    assert encoder.quality >= least


@pytest.mark.parametrize(
    "options",
    [
        {"bitrate": 150},
        {"bitrate": 582, "expect_loss": 0.05, "max_packet": 77, "packet_overhead": 11},
        {"bitrate": 1164, "expect_loss": 0.05, "max_packet": 149, "packet_overhead": 149},
        {"bitrate": 1000, "expect_loss": 0.1},
        {"bitrate": 1000, "expect_loss": 0.1, "max_packet": 48},
    ],
)
def test_a_face_appears_in_four_seconds_whenever_it_enters(man, woman, options):
    packets = sent([NOBODY] * 40 + man[:20] + woman[:20], fps=5, **options)
    statuses = [frame.status for frame in received(packets)]
    assert "live" in statuses[40:54] and "live" in statuses[61:74]
    assert describe(file_of(packets))["likenesses"] >= 2
    assert max(len(packet) for _, packet in packets) <= options.get("max_packet", 300)


@pytest.mark.parametrize("loss", [0, 0.1])
def test_people_who_flash_by_never_break_the_rate(man, woman, loss):
    frames = [man[0], woman[0]] * 10
    packets = sent(frames, 600, 5, frame_count=len(frames), expect_loss=loss)
    assert 8 * len(file_of(packets)) <= 600 * len(frames) / 5 and len(received(packets)) == len(frames)


@pytest.mark.parametrize("loss", [0, 0.1])
def test_a_stream_carries_its_caption_and_says_that_it_ended(man, loss):
    encoder, decoder = VideoEncoder(caption="Zoë Müller, 34", expect_loss=loss), VideoDecoder(SIZE)
    packets = [(0, packet) for frame in man[:3] for packet in encoder.push(frame)]
    received(packets := packets + [(0, packet) for packet in encoder.flush()], decoder)
    assert decoder.caption == describe(file_of(packets))["caption"] == "Zoë Müller, 34" and not decoder.ended
    assert received([(0, packet) for packet in encoder.finish()], decoder) == [] and decoder.ended
    with pytest.raises(ValueError, match="has been finished"):
        encoder.push(man[3])


def test_a_skipped_frame_holds_the_face_but_not_for_ever(man):
    statuses = [frame.status for frame in received(sent(man[:5] + [None] * 25 + man[5:8]))]
    assert statuses == ["live"] * 5 + ["frozen"] * 20 + ["absent"] * 5 + ["live"] * 3


@pytest.mark.parametrize(("before", "after"), [(0, 0), (0.1, 0.1), (0, 0.1), (0.1, 0)])
def test_a_reused_decoder_follows_a_restarted_sender(man, woman, before, after):
    decoder = VideoDecoder(SIZE)
    first = received(sent(man[:4], expect_loss=before, caption="first"), decoder)
    second = received(sent(woman[:4], fps=5, crop=False, expect_loss=after), decoder)
    assert (decoder.fps, decoder.caption) == (5, None)
    assert {frame.picture.shape for frame in second} == {(52, 64, 3)}
    assert [frame.index for frame in first + second] == list(range(8))


def test_a_covered_face_has_a_notice_of_its_own(man, monkeypatch):
    monkeypatch.setattr(Guard, "judge", lambda *_: Verdict.NOTICE)
    nobody, covered = received(sent([NOBODY, man[0]]))
    assert nobody.status == covered.status == "absent" and not np.array_equal(nobody.picture, covered.picture)


def test_a_plain_stream_renews_a_likeness_with_no_notice(man, monkeypatch):
    monkeypatch.setattr(InterEncoder, "wants_renewal", True)
    described = describe(file_of(sent(man[:28], 1200, 5)))
    assert described["likenesses"] == 2 and described["statuses"] == {"live": 28}


def test_dear_packets_leave_the_frames_their_share(man):
    packets = sent(man[:50], 9311, expect_loss=0.05, max_packet=248, packet_overhead=269)
    frames = [frame for _, packet in packets[2:] for frame in payload_of(packet).frames]
    assert all(frame.inter for frame in frames) and np.median([frame.inter.qp for frame in frames]) < 33
