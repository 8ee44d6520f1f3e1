import io
from xml.etree import ElementTree

import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageCms

from facewire.models.pictures import (
    RECONSTRUCTION,
    SUFFIXES,
    has_picture_signature,
    is_still_picture,
    picture_bytes,
    read_picture,
)

pillow_heif.register_heif_opener()


@pytest.fixture(scope="module")
def image(portrait):
    return Image.fromarray(portrait).reduce(4)


def saved(image, name, **options):
    file = io.BytesIO()
    image.save(file, name, **options)
    return file.getvalue()


def difference(picture, image):
    return np.abs(picture.astype(int) - np.array(image.convert("RGB"))).mean()


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_every_format_is_written_marked_and_read(image, suffix):
    data = picture_bytes(np.array(image), suffix.upper(), RECONSTRUCTION)
    assert difference(read_picture(data), image.convert("L") if suffix == ".pgm" else image) < 4
    assert is_still_picture(data)
    assert has_picture_signature(data[:16])
    assert (b"reconstruction" in data) == (suffix != ".bmp")


@pytest.mark.parametrize("suffix", [suffix for suffix in SUFFIXES if suffix != ".bmp"])
def test_a_caption_is_kept_as_text(image, suffix):
    data = picture_bytes(np.array(image), suffix, RECONSTRUCTION, caption="Zoë </a>&\n9 9\0李")
    assert read_picture(data).shape == np.array(image).shape
    if SUFFIXES[suffix] in ("PNG", "PPM", "GIF"):
        assert "Zoë </a>& 9 9 李".encode() in data
    else:
        xmp = ElementTree.fromstring(Image.open(io.BytesIO(data)).info["xmp"])
        assert "".join(xmp.itertext()) == "Zoë </a>& 9 9 李"


def test_the_name_does_not_matter(image, tmp_path):
    (tmp_path / "a.jpg").write_bytes(saved(image, "HEIF", quality=90))
    assert difference(read_picture(tmp_path / "a.jpg"), image) < 4


STORED_AS = {2: 0, 3: 3, 4: 1, 5: 5, 6: 2, 7: 6, 8: 4}  # EXIF orientation: the Image.Transpose that it undoes


@pytest.mark.parametrize(
    ("name", "orientation"),
    [("JPEG", n) for n in STORED_AS] + [(name, 6) for name in ("PNG", "WEBP", "HEIF", "AVIF", "TIFF")],
)
def test_exif_orientation_is_applied_once(image, name, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    data = saved(image.transpose(STORED_AS[orientation]), name, exif=exif.tobytes())
    assert difference(read_picture(data), image) < 8


@pytest.mark.parametrize(
    ("mode", "name"), [("L", "JPEG"), ("P", "PNG"), ("CMYK", "JPEG"), ("CMYK", "TIFF"), ("LA", "PNG"), ("1", "PNG")]
)
def test_colour_modes(image, mode, name):
    assert difference(read_picture(saved(image.convert(mode), name)), image.convert(mode)) < 6


@pytest.mark.parametrize("name", ["PNG", "TIFF", "PPM"])
def test_sixteen_bits_are_scaled_not_clipped(image, name):
    deep = Image.fromarray(np.array(image.convert("L"), np.uint16) * 257)
    assert difference(read_picture(saved(deep, name)), image.convert("L")) == 0


def test_what_alpha_hides_stays_hidden(image):
    layer = image.copy()
    layer.putalpha(0)
    assert read_picture(saved(layer, "PNG")).min() == 255


def test_a_colour_profile_is_applied_and_a_broken_one_ignored(image):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = profile.replace(b"rXYZ", b"?XYZ").replace(b"bXYZ", b"rXYZ").replace(b"?XYZ", b"bXYZ")
    assert difference(read_picture(saved(image, "PNG", icc_profile=swapped))[..., ::-1], image) < 1
    assert difference(read_picture(saved(image, "PNG", icc_profile=b"broken")), image) == 0


@pytest.mark.parametrize("name", ["JPEG", "PNG"])
def test_a_large_photo_is_shrunk_on_request(portrait, name):
    data = saved(Image.fromarray(portrait), name)
    assert read_picture(data, enough=120).shape == (150, 128, 3)
    assert read_picture(data, enough=257).shape == portrait.shape


def test_animations_are_clips_and_pages_are_not(image):
    more = {"save_all": True, "append_images": [image.rotate(5)]}
    kinds = {name: is_still_picture(saved(image, name, **more)) for name in ("GIF", "PNG", "TIFF", "MPO")}
    assert kinds == {"GIF": False, "PNG": False, "TIFF": True, "MPO": True}


def test_refusals(image, talk_path):
    assert not is_still_picture(talk_path)
    with pytest.raises(ValueError, match="not a JPEG, PNG, "):
        read_picture(b"%PDF-1.7")
    with pytest.raises(ValueError, match="the picture is damaged or cut short"):
        read_picture(saved(image, "JPEG")[:2000])
    for side in (16000, 90000):
        with pytest.raises(ValueError, match="more than 250 million pixels"):
            read_picture(b"P6 %d %d 255 " % (side, side))
    with pytest.raises(ValueError, match="a picture cannot be saved as '.mp4'"):
        picture_bytes(np.array(image), ".mp4")
