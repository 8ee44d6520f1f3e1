from collections import Counter

import numpy as np
import pytest
from made_video import FPS, SIZE, file_of, nearest, payload_of, received, sent

from facewire.codec import VideoDecoder, describe
from facewire.codec.encoder.inter import InterEncoder


def test_a_lost_packet_freezes_only_its_own_frames(man, monkeypatch):
    monkeypatch.setattr(InterEncoder, "next_part", lambda *_: None)  # a lost part would mean less detail
    lossy, decoder = sent(man[:25], fps=5, expect_loss=0.1), VideoDecoder(SIZE)
    spans = [decoder.push(packet) for _, packet in lossy]
    lost = [number for number, span in enumerate(spans) if span][3]
    missed = {frame.index for frame in spans[lost]}
    for frame, whole in zip(received(lossy[:lost] + lossy[lost + 1 :]), received(lossy), strict=True):
        assert frame.status == ("frozen" if frame.index in missed else whole.status)
        assert frame.index in missed or np.array_equal(frame.picture, whole.picture)


def test_a_lost_renewal_of_the_likeness_freezes_the_same_person(man, monkeypatch):
    monkeypatch.setattr(InterEncoder, "wants_renewal", True)
    monkeypatch.setattr(InterEncoder, "renewed", lambda old, source, bits: old.started(source, bits, old._options))
    packets = sent(man[:45], fps=5, expect_loss=0.1)
    renewal = next(number for number, (_, packet) in enumerate(packets) if payload_of(packet).label.name.generation)
    heard = packets[:renewal] + packets[renewal + 1 :]
    statuses = [frame.status for frame in received(heard)]
    assert describe(file_of(heard))["statuses"] == Counter(statuses)
    assert set(statuses) == {"live", "frozen"} and statuses[-1] == "live"


@pytest.mark.parametrize("joined", [3, 9, 15, 22, 36])
def test_a_late_receiver_waits_and_has_a_face_in_four_seconds(lossy, joined):
    frames = received([packet for packet in lossy if joined <= packet[0] < joined + 4 * FPS])
    assert frames[0].status == "waiting" and frames[-1].status == "live"


def test_a_cut_inside_an_outage_never_moves_the_old_face(man, woman):
    packets = sent(man[:30] + woman[:70], expect_loss=0.1)
    whole = received(packets)
    gallery = {"man": whole[20].picture, "woman": whole[-1].picture}
    after = [frame for frame in received([p for p in packets if not 25 <= p[0] < 45]) if frame.index >= 30]
    assert {nearest(frame, gallery) for frame in after if frame.status in ("live", "frozen")} == {"woman"}
    assert after[0].status == "waiting" and after[-1].status == "live"


def test_a_restarted_sender_never_moves_the_old_face(lossy, woman):
    again = sent(woman[:60], expect_loss=0.1)
    before = received(lossy)
    after = received(lossy + again[1:])[len(before) :]  # the new likeness is lost
    gallery = {"man": before[-1].picture, "woman": received(again)[-1].picture}
    assert after[0].status == "waiting"
    assert {nearest(frame, gallery) for frame in after if frame.status != "waiting"} == {"woman"}


def test_frame_numbers_wrap_and_a_long_outage_keeps_the_timeline():
    packets = sent([None] * 600, 600, 1, expect_loss=0.1)
    frames = received([packet for packet in packets if not 200 < packet[0] < 300])
    assert [frame.index for frame in frames] == list(range(600))


def test_late_and_repeated_packets_change_nothing(lossy):
    shuffled = [*lossy[:3], lossy[1], lossy[2], *lossy[3:5]]
    for frame, usual in zip(received(shuffled), received(lossy[:5]), strict=True):
        assert frame.index == usual.index and np.array_equal(frame.picture, usual.picture)


@pytest.mark.parametrize(("bitrate", "packet", "seconds"), [(2400, 221, 12), (600, 48, 45)])
def test_a_late_receiver_gets_the_longest_caption(bitrate, packet, seconds):
    caption = "Иван Петрович Сидоров, 71, село Заречное, д. 12"
    packets = sent([None] * 5 * (5 + seconds), bitrate, 5, expect_loss=0.1, max_packet=packet, caption=caption)
    received([packet for packet in packets if packet[0] >= 25], decoder := VideoDecoder(SIZE))
    assert decoder.caption == caption


def test_a_second_call_starts_from_the_remembered_likeness(man, tmp_path):
    def call(frames, **options):
        return received(sent(frames, fps=2, expect_loss=0.05, **options), VideoDecoder(SIZE, **options))[
            -1
        ].picture.astype(int)

    ended = call([man[0]] * 20, remember=tmp_path)
    again, afresh = call([man[0]] * 3, remember=tmp_path), call([man[0]] * 3)
    assert np.abs(again - ended).mean() < 0.6 * np.abs(afresh - ended).mean()
