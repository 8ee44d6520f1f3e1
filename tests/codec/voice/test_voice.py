import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from made_speech import RATE, assert_in_sync, by_frame, hiss, loudness, talk, word
from pycodec2 import Codec2

from facewire.channel.loss import BurstLoss
from facewire.codec import StreamError
from facewire.codec.bitstream.range_coder import RangeDecoder, RangeEncoder
from facewire.codec.voice.decoder import VoiceDecoder
from facewire.codec.voice.encoder import VoiceEncoder
from facewire.codec.voice.modes import MODES, SLOT
from facewire.codec.voice.syntax import Speech, code_speech

STARTS = [1.03, 2.27, 3.51, 4.79]


def packets(sound, bitrate=2400, fps=10, frames=3, expect_loss=0.0):
    """Each packet's first frame, end frame and speech."""
    encoder, sounds = VoiceEncoder(bitrate, fps, expect_loss), by_frame(sound, fps)
    for first in range(0, len(sounds), frames):
        for each in sounds[first : first + frames]:
            encoder.push(each)
        bits, speech = encoder.bits, encoder.take()
        assert bits == speech.bits
        yield first, min(first + frames, len(sounds)), speech


def heard(packets, fps=10):
    decoder, sounds = VoiceDecoder(fps), []
    for first, end, speech in packets:
        writer = RangeEncoder()
        code_speech(writer, speech)
        decoder.push(code_speech(RangeDecoder(writer.finish()), Speech()), first)
        sounds += [decoder.sound(frame) for frame in range(len(sounds), end)]
    return np.concatenate(sounds)


@pytest.mark.parametrize("mode", MODES, ids=lambda mode: str(mode.rate))
def test_fields_are_codec_2s_own(mode):
    codec, names = Codec2(mode.rate), [name for name, _ in mode.fields]
    assert (codec.bits_per_frame(), codec.samples_per_frame()) == (mode.frame_bits, SLOT // mode.frames_per_slot)
    swell = (word(2) * np.geomspace(0.02, 1, 2 * RATE)).astype(np.int16)
    frames = [codec.encode(samples) for samples in swell.reshape(-1, codec.samples_per_frame())]
    assert [mode.pack(mode.unpack(frame)) for frame in frames] == frames
    energies = [mode.unpack(frame)[names.index("energy")] for frame in frames[2:]]
    assert np.abs(np.diff(energies)).max() <= 1 and energies[-1] > energies[0] + 8


@pytest.mark.parametrize(
    ("bitrate", "loss", "rate"),
    [(1200, 0, 700), (2400, 0.1, 700), (3300, 0, 1300), (4800, 0, 1600), (4800, 0.1, 700), (9600, 0, 3200)],
)
def test_the_mode_follows_the_rate(bitrate, loss, rate):
    assert VoiceEncoder(bitrate, 10, loss).mode.rate == rate


@pytest.mark.parametrize(("bitrate", "fps"), [(2400, 10), (2400, 1), (2400, 24), (3300, 12), (4800, 7), (9600, 15)])
def test_words_come_back_in_their_place(bitrate, fps):
    sound = heard(packets(talk(6, STARTS), bitrate, fps), fps)
    assert len(sound) == 6 * RATE
    assert_in_sync(sound, STARTS)


def test_sound_is_in_its_place_after_an_hour():
    decoder, hour = VoiceDecoder(15), 15 * 3600
    sounds = []
    for first, end, speech in packets(talk(6, STARTS), fps=15):
        decoder.push(speech, hour + first)
        sounds += [decoder.sound(hour + frame) for frame in range(first, end)]
    assert_in_sync(np.concatenate(sounds), STARTS)


@pytest.mark.parametrize("level", [-55, -35, -6])
def test_any_level_comes_out_alike(level):
    sound = heard(packets(talk(6, STARTS, level)))
    assert -27 < loudness(sound[round(4.9 * RATE) : round(5.1 * RATE)]) < -12


@pytest.mark.parametrize("noise", [-120, -70, -45])
def test_silence_is_nearly_free(noise):
    assert sum(speech.bits for first, _, speech in packets(talk(11, [], noise=noise), frames=5) if first >= 10) < 250


def test_a_held_note_is_not_taken_for_noise():
    assert all(all(speech.slots) and speech.slots for _, _, speech in packets(word(8).astype(np.int16)))


@pytest.mark.parametrize("start", np.arange(2, 2.3, 0.035))
def test_a_words_faint_first_sound_is_sent_wherever_the_packet_ends(start):
    sound = talk(3, [start + 0.12], noise=-60)
    sound[round(start * RATE) :][: round(0.12 * RATE)] += hiss(0.12, -54, seed=1).astype(np.int16)
    decoded = heard(packets(sound))
    assert all(decoded[round(time * RATE) :][:80].any() for time in np.arange(start + 0.03, start + 0.5, 0.01))


def test_a_lost_packet_is_quiet_and_harms_no_other():
    sent = list(packets(talk(6, STARTS)))
    sound = heard(packet for packet in sent if packet[0] not in (21, 24))
    assert not sound[round(2.15 * RATE) : round(2.7 * RATE)].any()
    assert_in_sync(sound, [STARTS[0], *STARTS[2:]])


def test_repeats_bring_nearly_all_speech_through_bursts_of_loss():
    sent, loss = list(packets(word(12).astype(np.int16), 4800, frames=4, expect_loss=0.1)), BurstLoss("voice")
    assert heard([sent[0], *sent[3:]]).reshape(-1, SLOT).any(axis=1).all()
    arrived = set()
    for lap in range(200):
        for first, _, speech in (packet for packet in sent if not loss.drops(0.1, 2)):
            arrived |= {(lap, first * 10 // 4 - speech.repeated + place) for place in range(len(speech.slots))}
    assert len(arrived) / (200 * 12 * 25) > 0.96


def test_a_full_packet_gives_up_repeats_first():
    encoder = VoiceEncoder(4800, 5, 0.1)
    sounds = iter(by_frame(word(1).astype(np.int16), 5))
    encoder.push(next(sounds))
    alone = encoder.take().bits
    encoder.push(next(sounds))
    speech = encoder.take(room=alone + 10)
    assert speech.bits <= alone + 10 and speech.repeated < 5 and len(speech.slots) == speech.repeated + 5
    encoder.push(next(sounds))
    assert encoder.take(room=20).slots == ()


def test_bad_arguments_are_named():
    with pytest.raises(ValueError, match="voice needs at least 1000 bit/s, not 600"):
        VoiceEncoder(600, 10)
    with pytest.raises(ValueError, match="must be 800 samples of mono int16, at 8000 Hz"):
        VoiceEncoder(2400, 10).push(np.zeros(800))


@settings(max_examples=60, deadline=None)
@given(st.binary(max_size=120))
def test_any_bytes_give_sound_or_a_refusal(data):
    try:
        speech = code_speech(RangeDecoder(data), Speech())
    except StreamError:
        return
    decoder = VoiceDecoder(10)
    decoder.push(speech, 0)
    assert [len(decoder.sound(frame)) for frame in range(5)] == [800] * 5
