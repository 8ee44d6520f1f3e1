"""What a call shows around the face: a wall that stands still and grows sharp, and nothing that is no longer there."""

from functools import cache

import cv2
import numpy as np
import pytest
from made_stage import SIDE, staged, with_poster
from made_video import FPS, man, received, sent

from facewire.codec import VideoDecoder
from facewire.codec.bitstream.parts import PartSyntax
from facewire.codec.bitstream.range_coder import RangeDecoder, RangeEncoder
from facewire.codec.decoder.reconstruction import Reconstruction
from facewire.codec.encoder.inter import InterEncoder, InterOptions
from facewire.codec.encoder.source import take_source
from facewire.models.colour import psnr, to_planes
from facewire.models.finder import find_subject
from facewire.models.inter.frame import Outline
from facewire.models.model import load_model

WALL = np.s_[8:60, 4:30]  # never reached by the head


def call(frames, **options):
    return received(sent(frames, crop=False, expect_loss=0.1, **options), VideoDecoder(SIDE))


def error(frame, source, where=np.s_[:]):
    return np.abs(frame.picture[where].astype(int) - source[where]).mean()


@cache
def poster_call():
    """A poster is taken down after 7 s."""
    frames = [staged(number, with_poster() if number < 70 else None) for number in range(91)]
    return frames, call(frames)


def test_the_picture_grows_sharp_and_the_wall_stands_still():
    frames, shown = poster_call()
    whole = np.ones((SIDE, SIDE))
    first, later = (psnr(to_planes(frames[n]), to_planes(shown[n].picture), whole) for n in (1, 68))
    assert later > first + 3.5
    packet = [frame.picture[WALL] for frame in shown[62:69]]
    assert np.abs(np.diff(np.array(packet, int), axis=0)).mean() < 0.1


def test_the_hat_moves_with_the_face():
    frames, shown = poster_call()
    hat = np.s_[4:50, 50:145]
    for number in (57, 69):  # at either end of the sway
        assert error(shown[number], frames[number], hat) < 0.6 * error(shown[number], frames[126 - number], hat)


def test_what_is_no_longer_there_is_soon_gone():
    _, shown = poster_call()
    blue = [np.mean(frame.picture[WALL] @ (-1, 0, 1)) for frame in shown]
    assert blue[68] > 100 and max(blue[77:]) < 40  # a faint smudge may stay until a part has come
    assert all(frame.status == "live" for frame in shown[1:])


def test_a_person_whom_the_layer_no_longer_fits_is_sent_anew_before_the_same_sharp_wall():
    frames = [staged(number, lean=26 * (number >= 100)) for number in range(111)]
    shown, hat = call(frames, bitrate=4800), np.s_[10:45, 35:150]
    assert error(shown[-1], frames[-1], hat) < 0.7 * error(shown[99], frames[-1], hat)
    assert error(shown[-1], frames[-1], WALL) < error(shown[99], frames[99], WALL) + 1 < 15


@pytest.fixture(scope="module")
def stored():
    """A likeness and its parts, as an earlier call leaves them."""
    frames = [staged(number, with_poster()) for number in range(12)]
    encoder, parts = InterEncoder.started(source_of(frames[0]), 640, OPTIONS), []
    for number, frame in enumerate(frames):
        source = source_of(frame)
        if number % 2 and (part := encoder.next_part(500)):
            encoder.add_part(part)
            parts.append(part)
        encoder.restart()
        encoder.accept(encoder.encode(source, 20, 2000))
    return encoder.intra, parts


OPTIONS = InterOptions(FPS, None, True, 2400)


def source_of(frame):
    return take_source(load_model(), frame, find_subject(frame)[1], "portrait", None)


def test_a_stored_likeness_is_resumed_only_for_the_same_person_in_the_same_place(stored):
    stranger = cv2.resize(man()[0][:, 16:160], (SIDE, SIDE))
    same, moved = staged(30, with_poster()), staged(30)
    resumed = [InterEncoder.resumed(source_of(frame), *stored, OPTIONS) for frame in (same, moved, stranger)]
    assert [encoder is not None for encoder in resumed] == [True, False, False]


def test_any_bytes_as_a_part_give_a_picture(stored):
    reconstruction, random = Reconstruction(load_model(), stored[0], None, lossy=True), np.random.default_rng(0)
    for first in range(0, 256, 32):
        reconstruction.add_part(bytes([first]) + random.bytes(30))
        reconstruction.restart()
        assert reconstruction.scene().paint(64).shape == (64, 64, 3)


def test_an_outline_is_read_as_it_was_written():
    corners = np.array([[0, 256], [40, 90], [128, 3], [256, 256]])
    PartSyntax(load_model(), None).code(writer := RangeEncoder(), Outline(corners))
    assert np.array_equal(PartSyntax(load_model(), None).code(RangeDecoder(writer.finish())).corners, corners)
