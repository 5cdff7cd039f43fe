"""Runs that stopped or were cut short, and what ImageJ, OME and Micro-Manager say of their frames."""

import json
import struct

import numpy as np
import pytest
import tifffile

from phasecast.errors import InputError
from phasecast.io import read, write


def noise(*shape, dtype=np.uint16):
    return np.random.default_rng(0).integers(0, 2**16, shape).astype(dtype)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.tif"


@pytest.mark.parametrize("compression", [None, "zlib"])
@pytest.mark.parametrize(
    "options", [{}, {"imagej": True}, {"imagej": True, "truncate": True}, {"ome": True}, {"metadata": None}]
)
def test_a_cut_file_is_damaged_unless_it_lost_nothing(path, options, compression, capfd):
    options = {
        "metadata": {"axes": "TCYX"},
        "compression": compression,
        "photometric": "minisblack",
    } | options
    tifffile.imwrite(path, noise(3, 2, 12, 12), **options | ({"truncate": False} if compression else {}))
    whole, data = read(path).frames, path.read_bytes()
    for end in range(9, len(data), 29):
        path.write_bytes(data[:end])
        check_whole_or_damaged(path, whole)
    assert capfd.readouterr() == ("", "")


def check_whole_or_damaged(path, whole):
    try:
        clip = read(path)
    except InputError as error:
        assert "is damaged" in str(error)  # noqa: PT017
    else:
        np.testing.assert_array_equal(clip, whole)


@pytest.mark.parametrize("compression", [None, "zlib"])
@pytest.mark.parametrize("kind", ["ome", "imagej"])
@pytest.mark.parametrize(
    ("axes", "step", "pages", "planned"),
    [
        ("TYX", (), 6, 10),
        ("TYX", (), 6, 7),
        ("ZYX", (), 6, 10),
        ("TCYX", (2,), 7, 4),
        ("TZCYX", (3, 2), 12, 5),
        ("TZCYX", (3, 2), 17, 5),
    ],
)
def test_a_run_that_stopped_early_gives_its_whole_time_points(
    path, kind, axes, step, pages, planned, compression
):
    plan = noise(planned, *step, 6, 7)
    tifffile.imwrite(path, plan, metadata={"axes": axes}, **{kind: True})
    expected, description = read(path).frames[: pages // int(np.prod(step))], tifffile.tiffcomment(path)
    planes = plan.reshape(-1, 6, 7)[:pages]
    tifffile.imwrite(path, planes, description=description, metadata=None, compression=compression)
    np.testing.assert_array_equal(read(path), expected, strict=True)
    np.testing.assert_array_equal(read(path)[-1], expected[-1])


def test_a_hole_in_a_run_is_not_skipped(path):
    planes = "".join(f'<TiffData FirstT="{step}" IFD="{page}"/>' for page, step in enumerate((0, 2)))
    sizes = 'DimensionOrder="XYZCT" Type="uint16" SizeX="7" SizeY="6" SizeZ="1" SizeC="1" SizeT="3"'
    xml = f"<OME><Image><Pixels {sizes}>{planes}</Pixels></Image></OME>"
    tifffile.imwrite(path, noise(2, 6, 7), description=xml, metadata=None)
    with pytest.raises(InputError, match="time point 1 lacks a page"):
        read(path)


def calibrated(path, counts, function, *coefficients, **more):
    metadata = {"axes": "TYX", "cf": function} | {f"c{n}": value for n, value in enumerate(coefficients)}
    tifffile.imwrite(path, counts, imagej=True, metadata=metadata | more)
    return read(path)


@pytest.mark.parametrize("name", ["b.tif", "b.ome.tif"])
def test_imagejs_signed_values_are_signed_in_and_out(path, name):
    counts, values = noise(5, 6, 7), (noise(5, 6, 7, dtype=int) - 32768).astype(np.int16)
    clip = calibrated(path, counts, 0, -32768.0, 1.0, vunit="HU", min=31000.0)
    np.testing.assert_array_equal(clip, values, strict=True)
    write(copy := path.with_name(name), values, like=clip)
    np.testing.assert_array_equal(read(copy), values, strict=True)
    if name == "b.tif":
        np.testing.assert_array_equal(tifffile.imread(copy), counts, strict=True)
        assert read(copy).calibration == clip.calibration


@pytest.mark.parametrize(
    ("function", "coefficients", "value"),
    [
        (0, (-1024, 0.5), -1022),
        (1, (1, 2, 3), 57),
        (3, (1, 0, 0, 0, 2), 513),
        (4, (3, np.log(2)), 48),
        (5, (3, 0.5), 6),
        (6, (3, np.e / 4), 3),
        (7, (11, 2, 2, 1), 3),
        (8, (2, 3, 2, 1), 12 / np.e**2),
        (9, (1, 2, 4 - np.e), 3),
        (9, (1, 2, 5), np.nan),
        (10, (0, 2, 3, 5), 6),
        (11, (32, np.log(2), 1), 3),
        (12, (1, 3, 2, 2), 1 + 2 / np.e**0.5),
        (13, (16, np.log(2), 1), 16),
        (21, (), np.log10(255 / 4)),
    ],
)
def test_imagejs_calibration_functions_give_values(path, function, coefficients, value):
    counts = np.full((2, 6, 7), 4, np.uint8)
    clip = calibrated(path, counts, function, *coefficients, vunit="OD", max=200.0)
    write(copy := path.with_name("b.tif"), clip)
    for each in (clip, read(copy)):
        np.testing.assert_allclose(each, np.full((2, 6, 7), value, np.float32), rtol=1e-6, strict=True)
        assert (each.calibration.value_unit, "max" in each.calibration.display) == ("OD", False)


def test_a_calibration_that_clips_or_changes_nothing(path):
    counts = noise(2, 6, 7, dtype="u1")
    np.testing.assert_array_equal(calibrated(path, counts, 0, 0.0, 1.0), counts, strict=True)
    np.testing.assert_array_equal(calibrated(path, counts, 0, -99, 1, zeroclip=True), counts.clip(99) - 99)


@pytest.mark.parametrize(
    "options",
    [
        {
            "imagej": True,
            "resolution": (0.01, 5),
            "metadata": {"unit": "nm", "yunit": "micron", "zunit": "mm"},
        },
        {"ome": True, "metadata": {"PhysicalSizeX": 100, "PhysicalSizeXUnit": "nm", "PhysicalSizeY": 0.2}},
    ],
)
def test_each_axis_has_its_own_unit(path, options):
    depth = {"spacing": 0.003} if "imagej" in options else {"PhysicalSizeZ": 3e-3, "PhysicalSizeZUnit": "mm"}
    metadata = options["metadata"] | depth | {"axes": "TZYX"}
    tifffile.imwrite(path, noise(3, 2, 6, 7), **options | {"metadata": metadata})
    write(copy := path.with_name("b.tif"), read(path))
    for calibration in (read(path).calibration, read(copy).calibration):
        assert (calibration.sizes, calibration.unit) == (pytest.approx({"X": 100, "Y": 200, "Z": 3000}), "nm")


def micro_manager(path, run, positions, *, planned=None, images=None, size=0.65, stamped=True):
    """Save some `positions` of a run (T, position, Z, C, Y, X) in Micro-Manager's layout, and read it."""
    counts = dict(zip(("Frames", "Positions", "Slices", "Channels"), run.shape, strict=False))
    summary = counts | {"Frames": planned or len(run), "MicroManagerVersion": "2.0.3", "Prefix": "run"}
    summary = json.dumps(
        summary | {"Interval_ms": 2000, "z-step_um": -1.5, "ChNames": ["GFP", "RFP"]}
    ).encode()
    indices = [index for index in [*np.ndindex(run.shape[:4])][:images] if index[1] in positions]
    start, rgb = 40 + len(summary), run.ndim == 7
    header = (start + 8 + 20 * len(indices), 54773648, start, 0, 0, 0, 0, 2355492, len(summary))
    data = bytearray(b"II*\0" + struct.pack("<9I", *header) + summary)
    data += struct.pack("<II", 3453623, len(indices)) + bytes(20 * len(indices))
    for number, (t, position, z, c) in enumerate(indices):
        struct.pack_into("<5I", data, start + 8 + 20 * number, c, z, t, position, len(data))
        plane = {"PixelSizeUm": size} | ({"ElapsedTime-ms": 3000 * t + 70 * position + z} if stamped else {})
        text, pixels = json.dumps(plane).encode(), run[t, position, z, c].tobytes()
        note = b"" if number else b"ImageJ=1.51s\nunit=um\n\0"
        at = len(data) + 162 + 6 * rgb + 12 * bool(note)
        after = at + len(pixels)
        tags = [(256, 4, 1, run.shape[5]), (257, 4, 1, run.shape[4])]
        tags += [(258, 3, 3, at - 6) if rgb else (258, 3, 1, 16), (259, 3, 1, 1), (262, 3, 1, 1 + rgb)]
        tags += [(270, 2, len(note), after + 8 + len(text))] * bool(note)
        tags += [
            (273, 4, 1, at),
            (277, 3, 1, 1 + 2 * rgb),
            (278, 3, 1, run.shape[4]),
            (279, 4, 1, len(pixels)),
        ]
        tags += [(282, 5, 1, after), (283, 5, 1, after), (296, 3, 1, 3), (51123, 2, len(text), after + 8)]
        following = 0 if number == len(indices) - 1 else after + 8 + len(text) + len(note)
        data += struct.pack("<H", len(tags)) + b"".join(struct.pack("<HHII", *tag) for tag in tags)
        data += struct.pack("<I", following) + struct.pack("<3H", 16, 16, 16) * rgb + pixels
        data += struct.pack("<II", int(1e4 / (size or 1)), 1) + text + note
    path.write_bytes(data)
    return path


@pytest.mark.parametrize(("stamped", "seconds"), [(True, 3), (False, 2)])
def test_micro_manager_gives_its_sizes_times_and_channels(path, stamped, seconds):
    clip = read(micro_manager(path, run := noise(4, 1, 3, 2, 6, 7), [0], stamped=stamped))
    np.testing.assert_array_equal(clip, np.moveaxis(run[:, 0], 2, -1), strict=True)
    assert clip.times.tolist() == [seconds * step for step in range(4)]
    assert clip.calibration.channel_names == ("GFP", "RFP")
    write(copy := path.with_name("b.tif"), clip)
    for calibration in (clip.calibration, read(copy).calibration):
        assert (calibration.sizes, calibration.unit) == (
            pytest.approx({"X": 0.65, "Y": 0.65, "Z": 1.5}),
            "µm",
        )


def test_micro_manager_in_colour_and_with_no_pixel_size(path):
    clip = read(micro_manager(path, run := noise(4, 1, 1, 1, 6, 7, 3), [0], size=0))
    np.testing.assert_array_equal(clip, run.squeeze())
    assert clip.calibration.sizes == {}


def test_a_resolution_in_centimetres_beside_micrometres(path):
    options = {"resolution": (2e4, 2e4), "resolutionunit": "CENTIMETER", "metadata": {"unit": "um"}}
    tifffile.imwrite(path, noise(6, 7), imagej=True, **options)
    assert read(path).calibration.sizes == {"X": 0.5, "Y": 0.5}


def test_micro_managers_positions_are_series(path):
    micro_manager(path, run := noise(4, 2, 1, 1, 6, 7), [0, 1])
    with pytest.raises(InputError, match=r"series '0', '1'.*--variable"):
        read(path)
    np.testing.assert_array_equal(read(path, variable="1"), run[:, 1].squeeze())


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("planned", "images", "lengths"), [(4, None, (4, 4)), (9, 15, (4, 3))])
def test_a_file_of_a_micro_manager_set_means_its_own_position(tmp_path, planned, images, lengths):
    run, files = noise(4, 2, 1, 2, 6, 7), [tmp_path / f"run_MMStack_Pos{n}.ome.tif" for n in range(2)]
    for position, file in enumerate(files):
        micro_manager(file, run, [position], planned=planned, images=images)
    for position, length in enumerate(lengths):
        for clip in (read(files[position]), read(tmp_path, variable=str(position))):
            np.testing.assert_array_equal(clip, np.moveaxis(run[:length, position, 0], 1, -1))
            assert clip.times == pytest.approx(3 * np.arange(length))
    with pytest.raises(InputError, match=r"series '0', '1'.*--variable"):
        read(tmp_path)


def test_a_micro_manager_run_may_stop_early_but_not_be_cut(path):
    run = noise(4, 1, 1, 2, 6, 7)
    data, whole = micro_manager(path, run, [0], planned=9, images=7).read_bytes(), read(path).frames
    np.testing.assert_array_equal(whole, np.moveaxis(run[:3, 0, 0], 1, -1))
    for end in range(9, len(data), 29):
        path.write_bytes(data[:end])
        check_whole_or_damaged(path, whole)
