import io
from xml.etree import ElementTree

import numpy as np
import pillow_heif
import pytest
from made_media import as_hdr
from PIL import Image, ImageCms, PngImagePlugin

from facewire.models.media.tone_mapping import HLG, PQ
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


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_rows": 1}])
def test_a_jpeg_needs_every_pixel_but_no_end_marker(image, options):
    data = saved(image, "JPEG", **options)
    for missing in (1, 2):
        assert np.array_equal(read_picture(data[:-missing]), read_picture(data))
    for missing in (12, 100, len(data) // 2):
        with pytest.raises(ValueError, match="damaged or cut short"):
            read_picture(data[:-missing])


@pytest.mark.parametrize(("name", "options"), [("JPEG2000", {}), ("JPEG2000", {"no_jp2": True}), ("QOI", {})])
def test_formats_that_are_only_read(image, name, options):
    data = saved(image, name, **options)
    assert is_still_picture(data)
    assert difference(read_picture(data), image) == 0


@pytest.mark.parametrize("start", [b"\xff\x0a", b"\0\0\0\x0cJXL \r\n\x87\n"])
def test_jpeg_xl_is_named(start):
    for read in (read_picture, is_still_picture):
        with pytest.raises(ValueError, match="^JPEG XL is not read"):
            read(start + bytes(100))


@pytest.mark.parametrize("transfer", [PQ, HLG])
@pytest.mark.parametrize("name", ["PNG", "HEIF", "AVIF"])
def test_an_hdr_photo_has_the_colours_of_the_ordinary_one(image, name, transfer):
    signal = Image.fromarray((as_hdr(np.array(image), transfer) * 255).round().astype(np.uint8))
    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"cICP", bytes([9, transfer, 0, 1]))
    tags = {"color_primaries": 9, "transfer_characteristics": transfer, "save_nclx_profile": True, "chroma": 444}
    data = saved(signal, name, pnginfo=chunks, quality=100, subsampling="4:4:4", **tags)
    if name == "AVIF":
        data = data.replace(b"nclx\0\x01\0\x0d", b"nclx\0\x09\0" + bytes([transfer]))
    assert difference(read_picture(data), image) < 3 < 10 < difference(np.array(signal), image)


def test_jpegs_in_a_row_are_a_clip_and_a_photo_with_trailers_is_not(image):
    frame, preview = saved(image, "JPEG"), saved(image.reduce(2), "JPEG")
    assert not is_still_picture(frame * 3)
    assert not is_still_picture(b"\r\n--frame\r\nContent-Type: image/jpeg\r\n\r\n".join([frame] * 3))
    assert is_still_picture(frame + frame + preview + preview)
    assert is_still_picture(saved(image, "MPO", save_all=True, append_images=[image] * 3))


def test_refusals(image, talk_path):
    assert not is_still_picture(talk_path)
    with pytest.raises(ValueError, match="not a JPEG, PNG, "):
        read_picture(b"Dear diary")
    with pytest.raises(ValueError, match="the picture is damaged or cut short"):
        read_picture(saved(image, "JPEG")[:2000])
    for side in (16000, 90000):
        with pytest.raises(ValueError, match="more than 250 million pixels"):
            read_picture(b"P6 %d %d 255 " % (side, side))
    with pytest.raises(ValueError, match="a picture cannot be saved as '.mp4'"):
        picture_bytes(np.array(image), ".mp4")
