import struct
import zlib

import av
import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps

from phasecast.errors import InputError
from phasecast.io import read, write


def test_numbers_count_by_value_and_other_files_are_ignored(tmp_path):
    for number in range(1, 13):
        Image.new("L", (6, 4), number).save(tmp_path / f"cam2_{number}.PNG")
    (tmp_path / "._cam2_1.png").write_text("resource fork")
    (tmp_path / "notes.txt").write_text("notes")
    (tmp_path / "old.png").mkdir()
    clip = read(tmp_path)
    assert (clip.shape, clip.times) == ((12, 4, 6), None)
    assert clip.frames[:, 0, 0].tolist() == list(range(1, 13))


@pytest.mark.parametrize(
    ("name", "mode", "size", "cause"),
    [
        ("0.png", "L", (7, 4), "0.png is 7x4 8-bit grey, but other images are 6x4"),
        ("0.png", "I;16", (6, 4), "0.png is 6x4 16-bit grey"),
        ("0.tif", "L", (6, 4), "0.tif is TIFF data, but other files are image data"),
    ],
)
def test_the_odd_file_is_named(tmp_path, name, mode, size, cause):
    write(tmp_path, np.zeros((3, 4, 6), np.uint8))
    Image.new(mode, size).save(tmp_path / name)
    with pytest.raises(InputError, match=cause):
        read(tmp_path)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("shape", [(3, 5, 7), (3, 5, 7, 3)])
def test_pngs_are_exact(tmp_path, dtype, shape):
    frames = np.random.default_rng(0).integers(0, np.iinfo(dtype).max, shape, dtype)
    write(tmp_path / "out", frames)
    np.testing.assert_array_equal(read(tmp_path / "out"), frames, strict=True)
    with Image.open(tmp_path / "out" / "000001.png") as image:
        cut_by_pillow = dtype == np.uint16 and len(shape) == 4
        np.testing.assert_array_equal(image, frames[1] >> 8 if cut_by_pillow else frames[1])


@pytest.mark.parametrize("suffix", [".jpg", ".png"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_is_applied(tmp_path, panning, orientation, suffix):
    exif, path = Image.Exif(), tmp_path / f"a{suffix}"
    exif[ExifTags.Base.Orientation] = orientation
    Image.fromarray(panning(1)[0]).save(path, exif=exif)
    with Image.open(path) as image:
        np.testing.assert_array_equal(read(path).frames[0], ImageOps.exif_transpose(image))


def test_transparency_is_shown_over_black(tmp_path):
    Image.fromarray(np.array([[(200, 100, 50, alpha) for alpha in (0, 51, 255)]], np.uint8)).save(
        tmp_path / "a.png"
    )
    assert read(tmp_path)[0].tolist() == [[[0, 0, 0], [40, 20, 10], [200, 100, 50]]]


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_a_cut_image_is_named(tmp_path, panning, dtype):
    write(tmp_path, panning(3).astype(dtype))
    path = tmp_path / "000001.png"
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match=r"000001\.png is damaged"):
        list(read(tmp_path))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("side", [9_000, 10_000, 100_000])
def test_a_header_that_claims_a_huge_image_is_refused(tmp_path, side):
    Image.new("L", (1, 1)).save(path := tmp_path / "a.png")
    data = bytearray(path.read_bytes())
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    path.write_bytes(data)
    with pytest.raises(InputError, match="limit of 67,108,864"):
        read(tmp_path)


@pytest.mark.parametrize(
    "names",
    [
        ["t0.05", "t0.1", "t0.15", "t1", "t1.25", "t1.5"],
        ["v2.1", "v2.2", "v2.10", "v2.11"],
        ["2024.6.9", "2024.6.11", "2024.11.1"],
        ["a_z1", "a_z2", "a_z10"],
        ["s1_t1_ch2", "s1_t2_ch2"],
        ["2024-06-01_12-05", "2024-06-01_12-35", "2024-06-01_13-05", "2024-06-02_12-05"],
        ["img_20240601_1205", "img_20240601_1210", "img_20240602_1205", "img_20240602_1210"],
        ["20240601T235958Z", "20240601T235959Z", "20240602T000000Z"],
        ["2024_06_01_23", "2024_06_02_00", "2024_06_02_01"],
        ["240601_120559_900", "240601_120600_000", "240601_120600_100"],
        ["Shot 2024-06-01 at 9.59.58", "Shot 2024-06-01 at 9.59.59", "Shot 2024-06-01 at 10.00.00"],
        ["01.06.2024 23.30", "02.06.2024 00.00", "02.06.2024 00.30"],
        ["sst_2023_11", "sst_2023_12", "sst_2024_01"],
        ["12-00", "12-30", "13-00", "13-30"],
        ["cam_12h59m58s", "cam_12h59m59s", "cam_13h00m00s"],
        ["1717243500_500000", "1717243501_000000", "1717243501_500000"],
        ["frame_0024_t0.960", "frame_0025_t1.000", "frame_0026_t1.040"],
        ["frame_1_exposure30", "frame_2_exposure20", "frame_3_exposure30"],
        ["part1_frame1", "part1_frame2", "part2_frame3", "part2_frame4"],
        ["a", "b", "c"],
        ["30-12-2023", "31-12-2023", "01-01-2024", "01-02-2024"],
        ["12-31-2023", "1-1-2024", "1-2-2024"],
        ["cam1_31012024_2300", "cam1_01022024_0000", "cam1_01022024_0100"],
        ["05.02.2024", "06.02.2024", "07.02.2024"],
        ["31Dec2023", "01Jan2024", "01Feb2024"],
        ["January 31, 2024", "February 1, 2024"],
        ["2024-Jan-31", "2024-Feb-01"],
        ["sst_dec_2023", "sst_jan_2024", "sst_feb_2024"],
        ["2024-06-01 at 11.59.00 AM", "2024-06-01 at 12.00.00 PM", "2024-06-01 at 1.00.00 PM"],
        ["A1_00d22h00m", "A1_00d23h00m", "A1_01d00h00m"],
        ["A1_2024y01m31d_22h00m", "A1_2024y01m31d_23h00m", "A1_2024y02m01d_00h00m"],
        ["2024-01-31_cam1_22-00", "2024-01-31_cam1_23-00", "2024-02-01_cam1_00-00"],
    ],
    ids=" ".join,
)
def test_names_are_in_order_of_time(tmp_path, names):
    for number, name in enumerate(names):
        Image.new("L", (6, 4), number).save(tmp_path / f"{name}.png")
    assert read(tmp_path).frames[:, 0, 0].tolist() == list(range(len(names)))


@pytest.mark.parametrize(
    "name",
    [
        "t{}_ch{}.tif",
        "img_channel00{1}_time00{0}_z000.tif",
        "T{}Z{}.png",
        "z{}_c{}.png",
        "P{1}_T{0}.tif",
        "well{1}-{0}.png",
        "0{1}_0{0}.png",
        "2024-06-01_{1}_00{0}.png",
        "2024-06-01_12-0{0}_0{1}.png",
        "cam{1}_20240601_120{0}.png",
        "site{1}/{0}.png",
    ],
)
def test_a_second_counter_is_not_shuffled_into_time(tmp_path, name):
    for moment, other in np.ndindex(3, 2):
        (path := tmp_path / name.format(moment, other)).parent.mkdir(exist_ok=True)
        Image.new("L", (6, 4), moment).save(path)
    with pytest.raises(InputError, match=r"of one moment; give a pattern"):
        read(tmp_path / name.format("?", "?"))
    assert read(tmp_path / name.format("?", 1)).frames[:, 0, 0].tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    "names",
    [
        ["left_1", "left_2", "right_1", "right_2"],
        ["1_dapi", "1_gfp", "2_dapi", "2_gfp"],
        ["A01_t0", "A01_t1", "B01_t0"],
        ["P1_T0", "P1_T1", "P2_T1", "P2_T2"],
        ["1_cam1", "2_cam2", "3_cam1", "4_cam2"],
        ["31-01-2024_P1", "31-01-2024_P2", "01-02-2024_P1"],
        ["cam1_jan_2024", "cam1_feb_2024", "cam2_jan_2024"],
        ["2024-01-31_cam1_22-00", "2024-01-31_cam1_23-00", "2024-01-31_cam2_22-00"],
    ],
    ids=" ".join,
)
def test_series_are_told_apart_by_words_or_by_taking_turns(tmp_path, names):
    for name in names:
        Image.new("L", (6, 4)).save(tmp_path / f"{name}.png")
    with pytest.raises(InputError, match="count more than time"):
        read(tmp_path)


@pytest.mark.parametrize(
    "names", [["2024/01/31/1200", "2024/02/01/1200"], ["01-02-2024/31-01-2024", "01-02-2024/01-02-2024"]]
)
def test_dates_in_the_names_of_folders(tmp_path, names):
    for number, name in enumerate(names):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (6, 4), number).save(tmp_path / f"{name}.png")
    assert read(tmp_path / "**/*.png").frames[:, 0, 0].tolist() == [0, 1]


def test_dates_that_could_be_in_either_order_are_refused(tmp_path):
    for name in ("01-02-2024", "02-01-2024"):
        Image.new("L", (6, 4)).save(tmp_path / f"{name}.png")
    with pytest.raises(InputError, match="day or the month first"):
        read(tmp_path)


@pytest.mark.parametrize(("pixels", "shape"), [("rgb48be", (3,)), ("rgba64be", (4,)), ("gray16be", ())])
def test_an_apng_keeps_its_sixteen_bits(tmp_path, encode, pixels, shape):
    frames = np.random.default_rng(0).integers(0, 2**16, (1, 6, 8, *shape), np.uint16).repeat(4, 0)
    for step in range(4):
        frames[step:, step] = 1000 + step  # so that only a part of each frame is stored
    if shape == (4,):
        frames[..., 3] = 2**16 - 1
    pictures = [av.VideoFrame.from_ndarray(frame, format=pixels) for frame in frames]
    clip = read(encode(tmp_path / "a.apng", pictures, "apng", pix_fmt=pixels))
    np.testing.assert_array_equal(list(clip[1:]), frames[1:, ..., :3] if shape else frames[1:], strict=True)
