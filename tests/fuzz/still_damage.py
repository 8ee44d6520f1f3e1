"""Count how many of a million damaged stills decode: `python tests/fuzz/still_damage.py`."""

import random
from contextlib import suppress

from link_damage import damaged

from facewire.codec import StreamError, decode, encode
from facewire.models.pictures import read_picture
from facewire.models.samples import sample_portrait

if __name__ == "__main__":
    portrait, chance = read_picture(sample_portrait()), random.Random(0)
    stills = [encode(portrait, budget) for budget in (24, 54, 233, 1000)]
    tried = decoded = 0
    while tried < 1_000_000:
        still = chance.choice(stills)
        if (data := damaged(still, chance)).rstrip(b"\0") != still:
            tried += 1
            with suppress(StreamError):
                decode(data, 16)
                decoded += 1
    print(f"{decoded} of {tried} damaged stills decoded")
