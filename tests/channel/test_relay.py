from contextlib import ExitStack, closing

import pytest

from facewire.channel.profile import Profile
from facewire.channel.radio import Radio
from facewire.channel.relay import Relay
from facewire.channel.transports import LOOPBACK, Udp, parse_address


def test_answers_find_their_way_back_to_each_caller():
    with ExitStack() as stack:
        server = stack.enter_context(closing(Udp((LOOPBACK, 0), listen=True)))
        relay = stack.enter_context(closing(Relay(Radio(Profile(bitrate=1e5)), (LOOPBACK, 0), server.address)))
        callers = {name: stack.enter_context(closing(Udp(relay.address, listen=False))) for name in (b"a", b"b")}
        for name, caller in callers.items():
            caller.send(name)
        answers = 0
        for _ in range(500):
            answers += sum(transit.reverse for transit in relay.step(0.01))
            if call := server.receive(0):
                server.send(call.data.upper())
            if answers == 2:
                break
        assert [caller.receive(5).data for caller in callers.values()] == [b"A", b"B"]


def test_both_ends_of_a_call_share_one_half_duplex_radio():
    with ExitStack() as stack:
        far = stack.enter_context(closing(Udp((LOOPBACK, 0), listen=True)))
        radio = Radio(Profile(bitrate=1e5, half_duplex=True, turnaround=0.05))
        relay = stack.enter_context(closing(Relay(radio, (LOOPBACK, 0), far.address)))
        near = stack.enter_context(closing(Udp((LOOPBACK, 0), listen=True, peer=relay.address)))
        near.send(b"over")
        far.send(b"out", relay.address)
        transits = []
        for _ in range(500):
            if len(transits := transits + relay.step(0.01)) == 2:
                break
        assert (far.receive(5).data, near.receive(5).data) == (b"over", b"out")
        assert transits[1].reverse and transits[1].time - transits[0].time > 0.05


def test_a_receiver_that_starts_late_gets_the_next_packet():
    with closing(Udp((LOOPBACK, 0), listen=True)) as placeholder:
        address = placeholder.address
        sender = Udp(address, listen=False)
    with closing(sender):
        sender.send(b"unheard")
        with closing(Udp(address, listen=True)) as receiver:
            sender.send(b"heard")
            assert receiver.receive(5)[:2] == (b"heard", LOOPBACK)


def test_an_address_without_a_host_is_on_loopback():
    assert [parse_address(text) for text in ("5000", ":5000", "[::1]:1")] == [(LOOPBACK, 5000)] * 2 + [("::1", 1)]
    for text in ("radio", "radio:", "70000"):
        with pytest.raises(ValueError, match="an address looks like 5000 or HOST:5000"):
            parse_address(text)
