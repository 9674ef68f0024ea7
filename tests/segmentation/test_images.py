import io
import struct
import zlib
from datetime import UTC, datetime

import cv2
import numpy as np
import pytest
import rasterio
from PIL import Image, ImageOps
from PIL.ExifTags import GPS, IFD, Base

from fireproc.errors import UnreadableFileError
from fireproc.segmentation.images import read_photo

RGB = np.random.default_rng(0).integers(0, 256, (12, 20, 3), np.uint8)
GREY = RGB[..., :1].repeat(3, 2)

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")


def saved(image, name, **options):
    image.save(name, **options)
    return read_photo(name)


def through_gdal(values, **options):
    height, width, count = values.shape
    with rasterio.open("a.tif", "w", "GTiff", width, height, count, dtype=values.dtype, **options) as raster:
        raster.write(np.moveaxis(values, -1, 0))
    return read_photo("a.tif")


@pytest.mark.parametrize("suffix", ["png", "tif", "webp", "bmp"])
def test_lossless_formats(suffix):
    assert np.array_equal(saved(Image.fromarray(RGB), f"a.{suffix}", lossless=True).rgb, RGB)


def test_content_decides_the_format():
    assert np.array_equal(saved(Image.fromarray(RGB), "a.jpg", format="PNG").rgb, RGB)


@pytest.mark.parametrize(("mode", "name"), [("L", "a.png"), ("1", "a.tif"), ("P", "a.png"), ("CMYK", "a.tif")])
def test_colour_modes(mode, name):
    image = Image.fromarray(RGB).convert(mode)
    assert np.array_equal(saved(image, name).rgb, np.asarray(image.convert("RGB")))


def test_cmyk_jpeg_is_not_inverted():
    photo = saved(Image.new("RGB", (16, 16), (250, 120, 20)).convert("CMYK"), "a.jpg", quality=95)
    assert np.abs(photo.rgb - [250, 120, 20]).max() <= 3


def test_what_is_transparent_is_black():
    alpha = np.full((12, 20, 1), 255, np.uint8)
    alpha[:4] = 0
    assert np.array_equal(saved(Image.fromarray(np.dstack([RGB, alpha])), "a.png").rgb, RGB * (alpha > 0))


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
@pytest.mark.parametrize("white", [65535, 4095])
def test_sixteen_bits(name, white):
    for pixels, expected in ((RGB[..., ::-1], RGB), (RGB[..., 0], GREY)):
        cv2.imwrite(name, (pixels * (white / 255)).round().astype(np.uint16))
        assert np.array_equal(read_photo(name).rgb, expected)


def test_float_and_many_bands():
    assert np.array_equal(through_gdal(RGB / np.float32(255)).rgb, RGB)
    assert np.array_equal(through_gdal(np.dstack([RGB, GREY])).rgb, RGB)
    assert np.array_equal(through_gdal(np.dstack([RGB, GREY[..., 0]]), photometric="MINISBLACK").rgb, RGB)


def test_no_data_is_black():
    values = RGB / np.float32(255)
    values[:3] = np.nan
    assert np.array_equal(through_gdal(values, nodata=np.nan).rgb, RGB * (np.arange(12) >= 3)[:, None, None])


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
@pytest.mark.parametrize("orientation", range(9))
def test_orientation(suffix, orientation):
    exif = Image.Exif()
    exif[Base.Orientation] = orientation
    photo = saved(Image.fromarray(RGB), f"a.{suffix}", exif=exif)
    with open(f"a.{suffix}", "rb") as file:  # noqa: PTH123
        assert np.array_equal(photo.rgb, np.asarray(ImageOps.exif_transpose(Image.open(file))))
    assert photo.rgb.shape[0] == (20 if orientation > 4 else 12)


def captured(shot, gps):
    exif = Image.Exif()
    exif[IFD.Exif], exif[IFD.GPSInfo] = shot, gps
    return saved(Image.fromarray(RGB), "a.jpg", exif=exif).capture


def test_time_and_place():
    place = {
        GPS.GPSLatitude: (33, 30, 0),
        GPS.GPSLatitudeRef: "S",
        GPS.GPSLongitude: (70, 0, 36),
        GPS.GPSLongitudeRef: "W",
    }
    capture = captured({Base.DateTimeOriginal: "2023:08:15 12:30:05", Base.OffsetTimeOriginal: "+08:00"}, place)
    assert capture.local_time == datetime(2023, 8, 15, 12, 30, 5)
    assert capture.time == datetime(2023, 8, 15, 4, 30, 5, tzinfo=UTC)
    assert (capture.latitude, capture.longitude) == pytest.approx((-33.5, -70.01))


def test_a_clock_with_no_zone_is_not_taken_for_utc():
    shot = {Base.DateTimeOriginal: "2023-08-15T12:30:05"}
    assert captured(shot, {})[:2] == (datetime(2023, 8, 15, 12, 30, 5), None)
    gps = {GPS.GPSDateStamp: "2023:08:15", GPS.GPSTimeStamp: (4, 30, 0)}
    assert captured(shot, gps).time == datetime(2023, 8, 15, 4, 30, tzinfo=UTC)


@pytest.mark.parametrize("latitude", [(0, 0, 0), (95, 0, 0)])
@pytest.mark.parametrize("written", ["0000:00:00 00:00:00", "    :  :     :  :  "])
def test_unset_tags(latitude, written):
    capture = captured({Base.DateTimeOriginal: written}, {GPS.GPSLatitude: latitude, GPS.GPSLongitude: (0, 0, 0)})
    assert capture[:4] == (None,) * 4


@pytest.mark.filterwarnings("ignore:.*(EXIF|Truncated)")
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize("share", [0.01, 0.5, 0.9])
def test_cut_off(kind, share, tmp_path):
    Image.fromarray(np.tile(RGB, (5, 5, 1))).save(content := io.BytesIO(), kind)
    (tmp_path / "a").write_bytes(content.getvalue()[: int(share * content.tell())])
    with pytest.raises(UnreadableFileError, match="damaged"):
        read_photo("a")


def test_a_jpeg_that_was_closed_early(tmp_path):
    assert (saved(Image.new("RGB", (32, 32), (128, 128, 128)), "grey.jpg").rgb == 128).all()
    Image.fromarray(np.tile(RGB, (5, 5, 1))).save(content := io.BytesIO(), "JPEG")
    (tmp_path / "a.jpg").write_bytes(content.getvalue()[: content.tell() // 2] + b"\xff\xd9")
    with pytest.raises(UnreadableFileError, match="cut off"):
        read_photo("a.jpg")


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize(("side", "reason"), [(14_500, "cut off"), (16_000, "limit of 250"), (90_000, "limit of 250")])
def test_the_pixel_limit_is_read_from_the_header(side, reason, tmp_path):
    Image.new("1", (8, 8)).save(content := io.BytesIO(), "PNG")
    header = b"IHDR" + struct.pack(">II", side, side) + content.getvalue()[24:29]
    png = content.getvalue()[:12] + header + struct.pack(">I", zlib.crc32(header)) + content.getvalue()[33:-20]
    (tmp_path / "a.png").write_bytes(png)
    with pytest.raises(UnreadableFileError, match=reason):
        read_photo("a.png")
