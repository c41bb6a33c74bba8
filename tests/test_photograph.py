import struct
import zlib
from io import BytesIO

import imagecodecs
import numpy as np
import pytest
import skimage.data
import tifffile
from PIL import ExifTags, Image, ImageOps
from pydicom import Dataset, uid
from pydicom.encaps import encapsulate

from napari_vesselunc.errors import InputError
from napari_vesselunc.gui.plugin import get_reader
from napari_vesselunc.io.images.photograph import read_photograph, read_vessel_map
from napari_vesselunc.io.images.pixels import as_rgb

RGB = np.ascontiguousarray(skimage.data.retina()[100:1300:6, ::6])
GREY = np.ascontiguousarray(RGB[..., 1])
WIDE = RGB * np.uint16(257)
DEEP = np.random.default_rng(0).integers(0, 2**16, RGB.shape, np.uint16)
PLANES = np.ascontiguousarray(np.moveaxis(RGB, 2, 0))
LUTS = [np.uint8(np.outer(primary, range(256))) for primary in np.eye(3)]
ADOBE = b"\xff\xee\x00\x0eAdobe\x00\x64\x00\x00\x00\x00\x01"
PATIENT = "Doe^Jane"


def pillow(pixels, kind, mode=None, **options):
    file = BytesIO()
    Image.fromarray(pixels).convert(mode).save(file, kind, **options)
    return file.getvalue()


def tiff(pixels, **options):
    file = BytesIO()
    tifffile.imwrite(file, pixels, **options)
    return file.getvalue()


def ppm(pixels):
    return b"P6 %d %d 65535\n" % pixels.shape[1::-1] + pixels.astype(">u2").tobytes()


def dicom(pixels, photometric="RGB", bits=8, syntax=None, frame=None, **tags):
    data = Dataset()
    data.SOPClassUID = uid.OphthalmicPhotography8BitImageStorage
    data.PatientName, data.Modality = PATIENT, "OP"
    data.set_pixel_data(pixels, photometric, bits)
    if syntax:
        data.file_meta.TransferSyntaxUID, data.PixelData = syntax, encapsulate([frame])
    for keyword, value in tags.items():
        setattr(data, keyword, value)
    file = BytesIO()
    data.save_as(file, enforce_file_format=True)
    return file.getvalue()


@pytest.fixture
def stored(tmp_path):
    def store(contents, name="no extension"):
        (tmp_path / name).write_bytes(contents)
        return tmp_path / name

    return store


JPEG = pillow(RGB, "JPEG", quality=95)
LOSSLESS = {
    "LZW.TIF": tiff(RGB, compression="lzw"),
    "16 bits.tiff": tiff(WIDE, compression="lzw", byteorder=">"),
    "12 bits.tif": tiff(RGB * np.uint16(16)),
    "planes.tif": tiff(np.moveaxis(RGB, 2, 0), photometric="rgb", planarconfig="separate"),
    "float.tif": tiff(RGB / np.float32(255), photometric="rgb"),
    "cmyk.tif": pillow(RGB, "TIFF", "CMYK"),
    "眼底 v1.2.PNG": pillow(RGB, "PNG"),
    "alpha.png": pillow(RGB, "PNG", "RGBA"),
    "16 bits.png": bytes(imagecodecs.png_encode(WIDE)),
    "png misnamed.jpg": pillow(RGB, "PNG"),
    "eye.ppm": pillow(RGB, "PPM"),
    "16 bits.ppm": ppm(WIDE),
    "eye.bmp": pillow(RGB, "BMP"),
    "eye.webp": pillow(RGB, "WEBP", lossless=True),
    "composite.tif": tiff(PLANES, imagej=True, metadata={"axes": "CYX"}),
    "tinted.tif": tiff(PLANES[::-1], imagej=True, metadata={"axes": "CYX", "LUTs": LUTS[::-1]}),
    "eye.ome.tif": tiff(PLANES, ome=True, photometric="minisblack", metadata={"axes": "CYX"}),
    "named.ome.tif": tiff(
        PLANES[::-1],
        ome=True,
        photometric="minisblack",
        metadata={"axes": "CYX", "Channel": {"Name": ["Blue", "Green", "Red"]}},
    ),
    "eye.jp2": pillow(RGB, "JPEG2000"),
    "no preamble": dicom(RGB)[132:],
    "12 bits.dcm": dicom(
        RGB * np.uint16(16),
        bits=12,
        syntax=uid.JPEG2000Lossless,
        PhotometricInterpretation="YBR_RCT",
        frame=imagecodecs.jpeg2k_encode(
            RGB * np.uint16(16), codecformat="j2k", reversible=True, bitspersample=12
        ),
    ),
    "IM000001": dicom(RGB),
    "1.2.840.7": dicom(WIDE, bits=16),
    "tiff preamble.dcm": dicom(RGB, preamble=b"II*\0".ljust(128, b"\0")),
    "jpeg.dcm": dicom(
        RGB, syntax=uid.JPEGLosslessSV1, frame=bytes(imagecodecs.jpeg8_encode(RGB, lossless=True))
    ),
    "jpeg-ls.dcm": dicom(RGB, syntax=uid.JPEGLSLossless, frame=imagecodecs.jpegls_encode(RGB)),
}


@pytest.mark.parametrize("name", LOSSLESS)
def test_lossless_forms_give_the_same_pixels(stored, name):
    pixels = read_photograph(stored(LOSSLESS[name], name)).pixels
    np.testing.assert_array_equal(pixels, RGB, strict=True)
    assert pixels.flags.c_contiguous


@pytest.mark.parametrize("name", [*LOSSLESS, "eye.jpg", "eye.gif"])
def test_truncated_files_are_refused_quietly(stored, capfd, name):
    contents = LOSSLESS.get(name) or pillow(RGB, "JPEG" if "jpg" in name else "GIF")
    for length in (20, len(contents) // 2, len(contents) * 9 // 10):
        with pytest.raises(InputError, match=r"truncated|damaged"):
            read_photograph(stored(contents[:length], name))
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("encode", [tiff, imagecodecs.png_encode, ppm])
def test_sixteen_bits_are_kept(stored, encode):
    np.testing.assert_array_equal(read_photograph(stored(encode(DEEP))).pixels, DEEP)


def test_twelve_bits_fill_the_range(stored):
    np.testing.assert_array_equal(read_photograph(stored(tiff(DEEP >> 4))).pixels, DEEP & 0xFFF0)


@pytest.mark.parametrize(
    "contents",
    [
        pillow(RGB, "JPEG", quality=95),
        pillow(RGB, "JPEG", "CMYK", quality=95),
        *(pillow(RGB, kind, "P") for kind in ("PNG", "GIF", "TIFF", "BMP")),
        dicom(np.asarray(Image.fromarray(RGB).convert("YCbCr")), "YBR_FULL"),
        dicom(RGB, "YBR_FULL", syntax=uid.JPEGBaseline8Bit, frame=pillow(RGB, "JPEG", quality=95)),
        *(
            dicom(RGB, colours, syntax=uid.JPEGBaseline8Bit, frame=JPEG[:20] + ADOBE + JPEG[20:])
            for colours in ("YBR_FULL", "RGB")
        ),
    ],
    ids=lambda contents: str(len(contents)),
)
def test_lossy_forms_keep_their_colours(stored, contents):
    blocks = (read_photograph(stored(contents)).pixels - RGB.astype(float)).reshape(25, 8, -1, 3)
    assert np.abs(blocks.mean(axis=1)).mean() < 4


@pytest.mark.parametrize(
    "contents",
    [
        pillow(GREY, "PPM"),
        pillow(GREY, "PNG", "LA"),
        tiff(255 - GREY, photometric="miniswhite"),
        dicom(GREY, "MONOCHROME2"),
        dicom(255 - GREY, "MONOCHROME1"),
        dicom(4095 - GREY * np.uint16(16), "MONOCHROME1", 12),
    ],
    ids=range(6),
)
def test_grey_is_shown_the_right_way_round(stored, contents):
    np.testing.assert_array_equal(read_photograph(stored(contents)).pixels, np.dstack([GREY] * 3))


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(
    ("kind", "mode"), [("JPEG", "RGB"), ("PNG", "RGB"), ("TIFF", "RGB"), ("TIFF", "CMYK")]
)
def test_exif_orientation(stored, kind, mode, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    contents = pillow(RGB, kind, mode, exif=exif)
    shown = ImageOps.exif_transpose(Image.open(BytesIO(contents))).convert("RGB")
    np.testing.assert_array_equal(read_photograph(stored(contents)).pixels, shown)


@pytest.mark.parametrize(
    ("tags", "micrometres", "eye"),
    [
        ({}, None, None),
        ({"PixelSpacing": [0.05, 0.05], "ImageLaterality": "L"}, 50, "left"),
        ({"PixelSpacing": [1, 1], "Laterality": "R"}, None, "right"),
        ({"PixelSpacing": [0.05, 0.07], "ImageLaterality": "B"}, 70, None),
        ({"PixelSpacing": [0.05, 0.05], "Modality": "OT"}, None, None),
        ({"PixelSpacing": None}, None, None),
    ],
)
def test_dicom_scale_and_eye(stored, tags, micrometres, eye):
    photograph = read_photograph(stored(dicom(RGB, **tags)))
    assert (photograph.micrometres, photograph.eye) == (micrometres, eye)


@pytest.mark.parametrize(
    "encode",
    [
        lambda tall: dicom(tall, PixelSpacing=[0.025, 0.05]),
        lambda tall: dicom(tall, PixelAspectRatio=[1, 2]),
        lambda tall: tiff(tall, resolution=(100, 200)),
        lambda tall: tiff(tall, ome=True, metadata={"PhysicalSizeY": 5, "PhysicalSizeX": 10}),
        lambda tall: pillow(tall, "PNG", dpi=(127, 254)),
    ],
)
def test_oblong_pixels_are_made_square(stored, encode):
    np.testing.assert_array_equal(
        read_photograph(stored(encode(RGB.repeat(2, axis=0)))).pixels, RGB
    )


def test_a_thumbnail_is_not_the_picture_and_a_second_picture_is_named(tmp_path):
    with tifffile.TiffWriter(path := tmp_path / "a.tif") as file:
        file.write(RGB[::8, ::8], subfiletype=1)
        file.write(RGB)
        file.write(RGB[::-1])
    photograph = read_photograph(path)
    np.testing.assert_array_equal(photograph.pixels, RGB)
    assert "2 pictures" in photograph.notice


def test_napari_is_offered_only_ophthalmic_dicom(stored):
    assert get_reader(str(stored(dicom(RGB), "eye.dcm")))
    ct = dicom(GREY, "MONOCHROME2", Modality="CT", SOPClassUID=uid.CTImageStorage)
    assert get_reader(str(stored(ct, "ct.dcm"))) is None


def test_header_text_never_escapes(stored, caplog, recwarn):
    contents = dicom(RGB, NumberOfFrames="12345678").replace(b"12345678", PATIENT.encode())
    with pytest.raises(InputError) as refusal:
        read_photograph(stored(contents))
    assert "Doe" not in str(refusal.value)
    assert refusal.value.__suppress_context__
    assert not caplog.records and not recwarn


def huge_png(side):
    small = pillow(GREY, "PNG")
    header = b"IHDR" + struct.pack(">II", side, side) + small[24:29]
    return small[:12] + header + struct.pack(">I", zlib.crc32(header)) + small[33:]


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (b"", "empty"),
        (b"some notes", "not an image"),
        (huge_png(12_300), "150 megapixels"),
        (huge_png(60_000), "150 megapixels"),
        (dicom(RGB, Rows=20_000, Columns=20_000), "150 megapixels"),
        (dicom(np.stack([RGB, RGB])), "several frames"),
        (dicom(RGB, syntax=uid.MPEG2MPML, frame=b"film"), "compression"),
        (tiff(PLANES, photometric="minisblack"), "whether its three pages"),
        (tiff(PLANES[:2], imagej=True, metadata={"axes": "CYX"}), "which of its 2 channels"),
    ],
    ids=range(9),
)
def test_refusals_name_the_cause(stored, contents, cause):
    with pytest.raises(InputError, match=cause):
        read_photograph(stored(contents))


def test_a_missing_file_is_refused(tmp_path):
    with pytest.raises(InputError, match="cannot be opened"):
        read_photograph(tmp_path / "absent.png")


@pytest.mark.parametrize("array", [RGB / 255, RGB.astype(np.float32), RGB.astype(int), WIDE])
def test_arrays_of_any_type_give_the_same_pixels(array):
    np.testing.assert_array_equal(as_rgb(array), RGB, strict=True)


def test_transparent_missing_and_false_pixels_are_black():
    for array in (np.uint8([[[255, 255], [255, 0]]]), [[1.0, np.nan]], [[True, False]]):
        assert as_rgb(np.asarray(array)).tolist() == [[[255] * 3, [0] * 3]]


@pytest.mark.parametrize("shape", [(9,), (0, 9), (3, 90, 90), (2, 9, 9, 3)])
def test_other_arrays_are_refused(shape):
    with pytest.raises(InputError, match="single"):
        as_rgb(np.zeros(shape))


MASK = GREY > 80


@pytest.mark.parametrize(
    "contents",
    [
        pillow(MASK, "PNG"),
        pillow(MASK, "TIFF"),
        pillow(MASK * np.uint8(1), "PNG"),
        pillow(MASK * np.uint8(255), "BMP"),
        pillow(MASK * np.uint8(250) + 3, "GIF"),
        pillow(MASK * np.uint16(65535), "PNG"),
        pillow(MASK[..., None] * np.uint8([0, 0, 255]), "PNG"),
        tiff(MASK.astype(float)),
        pillow(
            MASK[..., None] * np.uint8([[250, 0, 0]] * 99 + [[0, 40, 110]] * 101)[:, None], "PNG"
        ),
        pillow(MASK * np.uint8([76] * 99 + [29] * 101)[:, None], "PNG"),
    ],
    ids=range(10),
)
def test_masks(stored, contents):
    np.testing.assert_array_equal(read_vessel_map(stored(contents)), np.float32(MASK), strict=True)


@pytest.mark.parametrize("samples", [GREY, GREY * np.uint16(257), GREY / np.float32(255)])
def test_probability_maps(stored, samples):
    np.testing.assert_allclose(read_vessel_map(stored(tiff(samples))), GREY / 255, atol=1e-6)


def test_logits_are_not_probabilities(stored):
    with pytest.raises(InputError, match="not probabilities"):
        read_vessel_map(stored(tiff(GREY / 10 - 8)))
