"""Agencies' files give physical values, units, times and a grid."""

import gzip
from pathlib import Path

import numpy as np
import pytest
import scans
import tifffile
from scans import LEFT, PIXEL, TOP

from phasecast import InputError, read, write
from phasecast.io.agencies import reader

pytest.importorskip("h5py")
rasterio = pytest.importorskip("rasterio")
pyproj, xr = pytest.importorskip("pyproj"), pytest.importorskip("xarray")

NAN = np.nan
NUMBERS = np.zeros((24, 32), np.uint8)
NUMBERS[1, :4] = 0, 100, 140, 255
SWISS = (10 ** ((np.array([100, 140]) - 71.5) / 20) / 316) ** (2 / 3)
# The writer, an extension, and what those four numbers mean.
FORMATS = {
    "odim": (scans.odim, ".h5", "mm h-1", [0, 10, 14, NAN]),
    "knmi": (scans.knmi, ".h5", "mm", [0, 1, 1.4, NAN]),
    "geotiff": (scans.geotiff, ".tif", "dBZ", [-32, 18, 38, NAN]),
    "grib": (scans.grib, ".grib2", "mm/hr", [0, 100, 140, 255]),
    "pgm": (scans.fmi_pgm, ".pgm.gz", "dBZ", [-32, 18, 38, NAN]),
    "gif": (scans.meteoswiss, ".gif", "mm", [0, *SWISS, NAN]),
}


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def archive(kind, minutes=(10, 0, 5), **options):
    """The names do not run as the times do."""
    make, suffix = FORMATS[kind][:2]
    for name, time in zip("abc", minutes, strict=False):
        make(Path(name + suffix), NUMBERS, time, **options)
    return Path()


def corner(field):
    """Return the longitude and latitude of the first pixel's centre."""
    crs = pyproj.CRS.from_cf(field.crs.attrs)
    return pyproj.Transformer.from_crs(crs, crs.geodetic_crs, always_xy=True).transform(
        field.x[0], field.y[0]
    )


@pytest.mark.parametrize("kind", FORMATS)
def test_values_units_and_times(kind):
    clip, (units, values) = read(archive(kind)), FORMATS[kind][2:]
    assert (clip.shape, clip.dtype, clip.units) == ((3, 24, 32), np.float32, units)
    np.testing.assert_allclose(clip[2][1, :4], values, rtol=1e-5)
    assert [*clip.to_xarray().time.values] == [np.datetime64(scans.at(x)) for x in (0, 5, 10)]


@pytest.mark.parametrize(
    ("kind", "place"),
    [
        ("odim", pyproj.Proj(scans.LAEA)(LEFT + PIXEL / 2, TOP - PIXEL / 2, inverse=True)),
        ("geotiff", pyproj.Proj(scans.LAEA)(LEFT + PIXEL / 2, TOP - PIXEL / 2, inverse=True)),
        ("knmi", (0.0078, 55.9692)),
        ("grib", (-99.995, 39.995)),
        ("pgm", (23.9964, 60.9794)),
    ],
)
def test_netcdf_keeps_the_grid(kind, place):
    clip = read(archive(kind))
    write("out.nc", clip[-1:].frames, like=clip)
    written = xr.load_dataset("out.nc", decode_coords="all")
    assert corner(written) == pytest.approx(place, abs=1e-3)
    assert written.time[0] == np.datetime64(scans.at(15))


@pytest.mark.parametrize("kind", FORMATS)
def test_a_file_cut_short_is_named(kind):
    archive(kind)
    (path,) = Path().glob("b.*")
    path.write_bytes(path.read_bytes()[: -path.stat().st_size // 3 if kind != "gif" else -30])
    with pytest.raises(InputError, match=rf"^[^\n]*{path.name}[^\n]*$"):
        _ = read(".").frames


@pytest.mark.parametrize("kind", ["odim", "geotiff", "grib"])
def test_a_missing_extra_is_named(kind, monkeypatch):
    monkeypatch.setattr(reader, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"\.\[radar\]"):
        read(archive(kind))


def test_odims_undetect_is_dry_whatever_its_number():
    np.testing.assert_allclose(read(archive("odim", offset=0.5, undetect=140.0))[0][1, 1:3], [10.5, 0])
    clip = read(archive("odim", quantities=["QIND", "DBZH"], undetect=140.0))
    assert (clip.units, clip[0][1, 2]) == ("dBZ", -32)
    assert read(".", variable="QIND").units is None


def test_knmis_reflectivity_and_the_span_of_its_sums():
    clip = read(archive("knmi", parameter="REFLECTIVITY_[DBZ]", formula="GEO=0.500000*PV+-32.000000"))
    np.testing.assert_array_equal(clip[0][1, :4], [-32, 18, 38, NAN])
    write("out.nc", read(archive("knmi")))
    assert (np.diff(xr.load_dataset("out.nc").time_bounds) == np.timedelta64(5, "m")).all()


def test_mrms_marks_no_data_by_negative_rates_and_may_be_gzipped():
    scans.grib("plain", np.resize([-3, -1, 0, 2.5], (8, 8)), 0)
    Path("a.grib2.gz").write_bytes(gzip.compress(Path("plain").read_bytes()))
    np.testing.assert_array_equal(read("a.grib2.gz")[0][0, :4], [NAN, NAN, 0, 2.5])


def test_a_grib_of_several_messages_and_fields():
    for name, minutes, number in (("a", 5, 7), ("b", 0, 7), ("c", 0, 8)):
        scans.grib(name, NUMBERS + float(minutes), minutes, 0, (1, number))
    Path("all.grb2").write_bytes(b"".join(Path(name).read_bytes() for name in "abc"))
    with pytest.raises(InputError, match="PRATE"):
        read("all.grb2")
    clip = read("all.grb2", variable="PRATE")
    assert (clip.units, [*clip.times], [*clip.frames[:, 0, 0]]) == ("kg m-2 s-1", [0, 300], [0, 5])


def test_fmis_geotiff_describes_itself_in_a_nested_document():
    items = {"Observation time": "202106011205", "Gain": 0.5, "Offset": -32, "Undetect": 0}
    document = "".join(f'<Item name="{name}">{value}</Item>' for name, value in items.items())
    document += '<Item name="Quantity" unit="dBZ">Corrected reflectivity</Item>'
    scans.geotiff("a.tif", NUMBERS, 0, 1, 0, "", GDAL_METADATA=f"<GDALMetadata>{document}</GDALMetadata>")
    field = read("a.tif").to_xarray()
    np.testing.assert_array_equal(field[0, 1, :4], [-32, 18, 38, NAN])
    assert (field.units, field.time[0]) == ("dBZ", np.datetime64(scans.at(5)))


@pytest.mark.parametrize(
    ("names", "times"), [(("1", "2"), None), (("202106011200", "202106011215"), [0, 900])]
)
def test_when_a_geotiff_was_saved_is_not_its_time(names, times):
    for name in names:
        scans.geotiff(f"why? #{name}!.tif", NUMBERS, 0, TIFFTAG_DATETIME="2024:01:01 09:30:17")
    np.testing.assert_array_equal(read(".").times, times)


def test_the_user_outranks_the_file():
    clip = read(archive("odim"), scale=2, offset=1, no_data=100, units="mm")
    np.testing.assert_array_equal(clip[0][1, :4], [0, NAN, 281, NAN])
    assert clip.to_xarray().units == "mm"


@pytest.mark.parametrize("looks", [1, 3, 4])
def test_quick_looks_among_the_scans_are_passed_over(looks):
    for index in range(looks):
        scans.palette_picture(f"{index}.png", NUMBERS)
    clip = read(archive("odim"))
    assert (len(clip), clip.units) == (3, "mm h-1")


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        ("odim", {"holds": "PVOL"}, "polar sweeps"),
        ("odim", {"minutes": (0, 5, 5)}, "occurs in .*b.h5 and in .*c.h5"),
        ("knmi", {"formula": "GEO=10**PV"}, "give --scale"),
        ("pgm", {"parameter": "EchoTop"}, "give --scale"),
        ("gif", {"product": "RZC"}, "give --scale"),
    ],
)
def test_what_cannot_be_told_is_refused(kind, options, message):
    with pytest.raises(InputError, match=message):
        read(archive(kind, **options))


def test_scans_of_another_quantity_or_place_are_refused(monkeypatch):
    scans.odim(archive("odim") / "d.h5", NUMBERS, 15, ["DBZH"])
    with pytest.raises(InputError, match="dBZ"):
        read(".")
    monkeypatch.setattr(scans, "LEFT", 0)
    scans.odim("d.h5", NUMBERS, 15)
    with pytest.raises(InputError, match="another grid"):
        read(".")


def test_nwc_safs_time_and_its_rate_among_its_other_fields():
    meanings = {"crr": "precipitation_class", "crr_intensity": "convective_precipitation_rate"}
    fields = {name: (("ny", "nx"), NUMBERS * 0.5, {"standard_name": x}) for name, x in meanings.items()}
    for name, minutes in (("a.nc", 15), ("b.nc", 0)):
        xr.Dataset(fields, attrs={"nominal_product_time": f"{scans.at(minutes).isoformat()}Z"}).to_netcdf(
            name
        )
    clip = read(".")
    assert (clip.to_xarray().name, [*clip.times]) == ("crr_intensity", [0, 900])


def test_the_user_outranks_the_file_on_undetect_too():
    scans.geotiff("a.tif", NUMBERS, 0, units="", undetect="0")
    assert read("a.tif", units="dBZ")[0][1, 0] == -32
    assert np.isnan(read("a.tif", no_data=0)[0][1, 0])


def test_a_coding_that_is_stored_as_text():
    clip = read(archive("odim", gain="0.1", offset="0", nodata="255", undetect="0"))
    np.testing.assert_allclose(clip[0][1, :4], [0, 10, 14, NAN])
    with pytest.raises(InputError, match=r"a\.h5 is damaged.*'high'"):
        read(archive("odim", gain="high"))


def test_bands_of_one_name_go_by_their_numbers():
    place = {"crs": scans.LAEA, "transform": rasterio.Affine(PIXEL, 0, LEFT, 0, -PIXEL, TOP)}
    with rasterio.open("a.tif", "w", "GTiff", 32, 24, 2, dtype="uint8", **place) as file:
        file.write(np.stack([NUMBERS, NUMBERS // 2]))
        file.scales, file.descriptions = [0.5] * 2, ["rain"] * 2
    with pytest.raises(InputError, match="the bands '1', '2'"):
        read("a.tif")
    assert read("a.tif", variable="1")[0][1, 1] == 50


def test_coded_pages_are_not_taken_for_the_first_alone():
    scale = '<GDALMetadata><Item name="SCALE" sample="0" role="scale">0.5</Item></GDALMetadata>'
    tifffile.imwrite("a.tif", np.stack([NUMBERS] * 5), extratags=[(42112, "s", 0, scale, False)])
    with pytest.raises(InputError, match=r"5 pages.*--axes"):
        read("a.tif")
    assert read("a.tif", axes="TYX", scale=0.5).frames[:, 1, 1].tolist() == [50] * 5


@pytest.mark.parametrize("lost", [10, 300, 3000])
def test_a_geotiff_that_has_lost_its_tags_is_refused_in_one_line(lost, caplog):
    scans.geotiff(path := Path("a.tif"), np.tile(NUMBERS, (3, 3)), 0)
    path.write_bytes(path.read_bytes()[:-lost])
    with pytest.raises(InputError, match="damaged"):
        read(path)
    assert not caplog.records
