import struct
from fractions import Fraction

import numpy as np
import pytest
import tifffile
from PIL import Image

from phasecast.errors import InputError
from phasecast.io import read, write


def noise(*shape, dtype=np.uint16):
    return np.random.default_rng(0).integers(0, 2**16, shape).astype(dtype)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.tif"


@pytest.mark.parametrize(
    "options",
    [
        {"photometric": "minisblack"},
        {"photometric": "rgb", "planarconfig": "separate"},  # what tifffile makes of this shape by itself
        {"photometric": "rgb", "planarconfig": "separate", "compression": "zlib"},
        {"photometric": "minisblack", "compression": "lzw", "metadata": None},
        {"photometric": "minisblack", "byteorder": ">", "bigtiff": True},
        {"imagej": True, "truncate": True, "metadata": {"axes": "TYX"}},
        *({kind: True, "metadata": {"axes": f"{axis}YX"}} for kind in ("imagej", "ome") for axis in "TZC"),
    ],
)
def test_a_lone_stack_axis_is_time(path, options):
    tifffile.imwrite(path, noise(3, 10, 11), **options)
    np.testing.assert_array_equal(read(path), noise(3, 10, 11), strict=True)
    np.testing.assert_array_equal(read(path)[1], noise(3, 10, 11)[1])


@pytest.mark.parametrize("compression", [None, "zlib"])
@pytest.mark.parametrize(
    ("axes", "shape", "order", "frame"),
    [
        ("TCYX", (5, 2, 6, 7), (0, 2, 3, 1), (6, 7, 2)),
        ("ZCYX", (5, 2, 6, 7), (0, 2, 3, 1), (6, 7, 2)),
        ("TYXS", (5, 6, 7, 3), (0, 1, 2, 3), (6, 7, 3)),
        ("TZYX", (5, 2, 6, 7), (0, 1, 2, 3), (2, 6, 7, 1)),
        ("CZTYX", (2, 8, 5, 6, 7), (2, 1, 3, 4, 0), (8, 6, 7, 2)),
    ],
)
def test_axes_go_by_their_labels_in_and_out(path, axes, shape, order, frame, compression):
    tifffile.imwrite(path, noise(*shape), ome=True, metadata={"axes": axes}, compression=compression)
    clip, expected = read(path), noise(*shape).transpose(order).reshape(5, *frame)
    np.testing.assert_array_equal(clip[1:], expected[1:], strict=True)
    write(copy := path.with_name("b.tif"), clip)
    np.testing.assert_array_equal(read(copy), expected, strict=True)
    with tifffile.TiffFile(copy) as tiff:
        assert tiff.is_ome
        assert tiff.series[0].axes == {"ZCYX": "TCYX", "CZTYX": "TZCYX"}.get(axes, axes)


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4", "i8", "f2", "f4", "f8", "bool"])
@pytest.mark.parametrize("shape", [(3, 10, 11), (4, 6, 7, 3), (2, 6, 7, 4), (3, 2, 6, 7, 1)])
def test_frames_are_held_exactly(path, dtype, shape):
    frames = (noise(*shape) % 101).astype(dtype)
    write(path, iter(frames))
    np.testing.assert_array_equal(read(path), frames, strict=True)


def test_imagej_calibration_and_colours_are_kept(path):
    tables = [np.tile(np.arange(256, dtype=np.uint8), (3, 1)) // divisor for divisor in (1, 2, 3)]
    metadata = {"axes": "TZCYX", "finterval": 2, "tunit": "min", "unit": "um", "spacing": 1.5, "LUTs": tables}
    tifffile.imwrite(
        path, noise(4, 2, 3, 6, 7, dtype="u1"), imagej=True, resolution=(4, 5), metadata=metadata
    )
    clip = read(path)
    assert clip.times.tolist() == [0, 120, 240, 360]
    write(copy := path.with_name("b.tif"), clip.frames[:2], like=clip)
    with tifffile.TiffFile(copy) as tiff:
        kept = tiff.imagej_metadata
        assert (tiff.series[0].axes, tiff.pages[0].resolution) == ("TZCYX", (4, 5))
    assert (kept["finterval"], kept["unit"], kept["spacing"]) == (120, "um", 1.5)
    np.testing.assert_array_equal(kept["LUTs"], tables)
    write(converted := path.with_name("c.ome.tif"), clip)
    assert read(converted).calibration.sizes == {"X": 0.25, "Y": 0.2, "Z": 1.5}
    assert read(converted).rate == Fraction(1, 120)


def test_ome_times_and_channel_names(path):
    planes = {"DeltaT": [0, 1, 500, 501, 1500, 1501], "DeltaTUnit": ["ms"] * 6}
    metadata = {"axes": "TCYX", "Plane": planes, "Channel": {"Name": ["GFP", "<RFP>"]}}
    tifffile.imwrite(path, noise(3, 2, 6, 7), ome=True, metadata=metadata)
    assert read(path).times.tolist() == [0, 0.5, 1.5]
    write(copy := path.with_name("b.tif"), read(path))
    assert read(copy).calibration.channel_names == ("GFP", "<RFP>")


def test_a_file_that_was_appended_to(path):
    for frame in noise(5, 6, 7):
        tifffile.imwrite(path, frame, append=True)
    np.testing.assert_array_equal(read(path)[1:4], noise(5, 6, 7)[1:4])


@pytest.mark.parametrize(
    ("axes", "shape"), [("YX", (12, 6, 7)), ("ZYX", (12, 2, 6, 7, 1)), ("TYX", (24, 6, 7))]
)
def test_a_folder_follows_in_numeric_order(tmp_path, axes, shape):
    frames = noise(*shape)
    for number, part in enumerate(frames.reshape(12, -1, 6, 7), start=1):
        tifffile.imwrite(tmp_path / f"t{number}.tif", part.squeeze(), imagej=True, metadata={"axes": axes})
    np.testing.assert_array_equal(read(tmp_path)[3:11], frames[3:11], strict=True)
    tifffile.imwrite(tmp_path / "t5.tif", noise(6, 8))
    with pytest.raises(InputError, match=r"t5\.tif is uint16 of shape \(6, 8\)"):
        read(tmp_path)


def test_a_forecast_beside_single_frames_is_not_taken_for_more(tmp_path):
    for number, frame in enumerate(noise(3, 6, 7)):
        tifffile.imwrite(tmp_path / f"{number}.tif", frame)
    write(tmp_path / "future.tif", noise(2, 6, 7), like=read(tmp_path))
    with pytest.raises(InputError, match=r"future\.tif is .* in a stack"):
        read(tmp_path)


def test_unlabelled_axes_name_the_option(path):
    tifffile.imwrite(path, noise(5, 2, 6, 7))
    with pytest.raises(InputError, match=r"which axis is time.*--axes"):
        read(path)
    assert read(path, axes="TCYX").shape == (5, 6, 7, 2)


def test_several_positions_name_the_option(path):
    with tifffile.TiffWriter(path, ome=True) as tiff:
        for length in (5, 2):
            tiff.write(noise(length, 6, 7), metadata={"axes": "TYX"})
    with pytest.raises(InputError, match=r"series '0', '1'.*--variable"):
        read(path)
    assert len(read(path, variable="1")) == 2


def test_a_header_that_claims_huge_frames_is_refused(path):
    tifffile.imwrite(path, noise(77, 77), metadata=None)
    path.write_bytes(path.read_bytes().replace(struct.pack("<I", 77), struct.pack("<I", 100_000)))
    with pytest.raises(InputError, match="100000x100000 pixels, over the limit"):
        read(path)


def test_an_ome_set_is_read_once_from_any_of_its_files(tmp_path):
    frames, names = noise(3, 6, 7), [f"t{step}.ome.tif" for step in range(3)]
    planes = "".join(
        f'<TiffData FirstT="{step}" IFD="0"><UUID FileName="{name}">urn:uuid:{step}</UUID></TiffData>'
        for step, name in enumerate(names)
    )
    sizes = 'DimensionOrder="XYZCT" Type="uint16" SizeX="7" SizeY="6" SizeZ="1" SizeC="1" SizeT="3"'
    for step, name in enumerate(names):
        xml = f'<OME UUID="urn:uuid:{step}"><Image><Pixels {sizes}>{planes}</Pixels></Image></OME>'
        tifffile.imwrite(tmp_path / name, frames[step], description=xml, metadata=None)
    for name in (tmp_path, tmp_path / names[1]):
        np.testing.assert_array_equal(read(name), frames)
    with pytest.raises(InputError, match="would replace the input"):
        write(tmp_path / names[2], frames, like=read(tmp_path / names[0]), overwrite=True)
    (tmp_path / names[2]).unlink()
    with pytest.raises(InputError, match="is damaged"):
        read(tmp_path)


@pytest.mark.parametrize("count", [2, 9])
def test_each_page_has_its_own_palette(path, panning, count):
    first, *rest = images = [Image.fromarray(frame).quantize() for frame in panning(count)]
    first.save(path, save_all=True, append_images=rest)
    np.testing.assert_array_equal(read(path)[1:], [image.convert("RGB") for image in images[1:]])


def test_a_folder_of_palette_pictures_gives_their_colours(tmp_path, panning):
    images = [Image.fromarray(frame).quantize() for frame in panning(2)]
    for number, image in enumerate(images):
        image.save(tmp_path / f"{number}.tif")
    np.testing.assert_array_equal(read(tmp_path), [image.convert("RGB") for image in images])


@pytest.mark.parametrize(("dtype", "mark"), [("i2", "-9999"), ("f4", "-3.40282346638528860e+38")])
def test_gdals_no_data_is_nan(path, dtype, mark):
    frames = np.resize(np.array([1, float(mark)]).astype(dtype), (2, 6, 8))
    tifffile.imwrite(path, frames, extratags=[(42113, "s", 0, mark, False)])
    np.testing.assert_array_equal(read(path)[1][0, :2], np.float32([1, np.nan]), strict=True)


@pytest.mark.parametrize("name", ["b.tif", "b.ome.tif"])
def test_a_stack_in_which_zero_is_white_stays_so(path, name):
    tifffile.imwrite(path, noise(5, 6, 7), photometric="miniswhite")
    write(copy := path.with_name(name), read(path))
    with tifffile.TiffFile(copy) as tiff:
        assert tiff.pages[0].photometric == tifffile.PHOTOMETRIC.MINISWHITE
        np.testing.assert_array_equal(tiff.asarray(), noise(5, 6, 7))


@pytest.mark.parametrize("interval", ["NaN", "unknown", -1])
def test_an_interval_that_is_not_known_gives_no_times(path, interval):
    tifffile.imwrite(path, noise(5, 6, 7), imagej=True, metadata={"axes": "TYX", "finterval": interval})
    assert read(path).times is None


def test_a_tag_of_the_wrong_type_is_damage(path):
    tifffile.imwrite(path, noise(77, 77), metadata=None)
    path.write_bytes(
        path.read_bytes().replace(struct.pack("<HHI", 256, 4, 1), struct.pack("<HHI", 256, 2, 1))
    )
    with pytest.raises(InputError, match="is damaged"):
        read(path)
