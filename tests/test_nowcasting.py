"""The callables on arrays against planted truth, and on Datasets in pysteps' own workflow."""

from datetime import datetime

import numpy as np
import pytest
from rain import showers

from phasecast import InputError, nowcasting, predict

RAIN = showers(9).astype(float)
TRUE = np.broadcast_to(np.array([3.0, -1.0])[:, None, None], (2, *RAIN.shape[1:]))
INNER = np.s_[..., 4:-12, 24:]
NAME = "precip_intensity"


@pytest.fixture
def pysteps():
    return pytest.importorskip("pysteps")


@pytest.fixture
def event(pysteps):
    """The rain as pysteps imports it. Cells of 2 km and north up tell pixels from map units."""
    from pysteps.xarray_helpers import convert_input_to_xarray_dataset

    grid = {"x1": 0, "x2": 320e3, "y1": 0, "y2": 256e3, "cartesian_unit": "m", "yorigin": "upper"}
    projection = "+proj=stere +lon_0=25 +lat_0=90 +lat_ts=60 +x_0=0 +y_0=0 +a=6371288"
    rest = {"projection": projection, "institution": "none", "unit": "mm/h", "threshold": 0.1, "zerovalue": 0}
    return convert_input_to_xarray_dataset(RAIN, np.ones_like(RAIN), grid | rest, datetime(2020, 6, 1), 300)


@pytest.fixture
def scans(event):
    return event.isel(time=slice(3))


@pytest.fixture
def decibels(pysteps, scans):
    return pysteps.utils.transformation.dB_transform(scans, threshold=0.1, zerovalue=-15.0)


def with_velocity(dataset, velocity=TRUE):
    return dataset.assign(velocity_x=(("y", "x"), velocity[0]), velocity_y=(("y", "x"), velocity[1]))


def velocity_of(dataset):
    return np.stack([dataset.velocity_x, dataset.velocity_y])


def error(forecast):
    return np.mean((np.nan_to_num(forecast) - RAIN[3:])[INNER] ** 2)


def test_motion_finds_the_planted_velocity():
    velocity = nowcasting.motion(input_images=RAIN[:3], verbose=False)
    assert (velocity.shape, velocity.dtype) == (TRUE.shape, float)
    assert np.abs(velocity - TRUE).mean() < 0.2


def test_motion_is_dense_round_a_lone_cell_and_under_a_mask():
    y, x = np.indices((96, 128))
    images = np.ma.array([np.exp(-((x - 40 - 3 * t) ** 2 + (y - 50 + t) ** 2) / 40) for t in range(3)])
    images[:, :, 100:] = np.ma.masked
    assert np.abs(nowcasting.motion(images) - TRUE[:, :96, :128]).max() < 0.5


def test_arrays_take_the_options_of_pysteps():
    future, seconds = nowcasting.forecast(RAIN[:3], TRUE, 6, precip_thr=0.1, measure_time=True)
    assert (future.shape, future.dtype, type(seconds)) == (RAIN[3:].shape, float, float)


def test_a_nowcast_along_the_planted_velocity_beats_moving_the_field_on_average():
    events = np.array([showers(9, seed=seed) for seed in range(5)])  # in a single event, damping can lose
    ours = np.array([nowcasting.forecast(rain[:3], TRUE, 6) for rain in events])
    moved = np.stack([np.roll(events[:, 2], (-lead, 3 * lead), (1, 2)) for lead in range(1, 7)], 1)
    assert np.mean((ours - events[:, 3:])[INNER] ** 2) < np.mean((moved - events[:, 3:])[INNER] ** 2)


def test_a_single_field_is_only_moved():
    future = nowcasting.forecast(precip=RAIN[0].tolist(), velocity=TRUE, timesteps=[0, 1, 6])
    moved = [np.roll(RAIN[0], (-lead, 3 * lead), (0, 1)) for lead in (0, 1, 6)]
    np.testing.assert_allclose(future[INNER], np.array(moved)[INNER], atol=0.02)


def test_without_a_velocity_it_is_predict():
    np.testing.assert_array_equal(nowcasting.forecast(RAIN[:3], None, 2), predict(RAIN[:3], 2))


@pytest.mark.parametrize(
    ("precip", "velocity", "message"),
    [
        (RAIN[:3], TRUE.T, r"expected \(2, 128, 160\)"),
        (RAIN[:3], TRUE * np.nan, "holds NaN"),
        (RAIN[None], TRUE, r"expected \(T, m, n\)"),
        (RAIN[0], None, "at least 2 frames"),
    ],
)
def test_bad_input_is_named(precip, velocity, message):
    with pytest.raises(InputError, match=message):
        nowcasting.forecast(precip, velocity, 2)


def test_arrays_in_the_call_form_of_a_dataset_are_refused():
    with pytest.raises(InputError, match="timesteps is missing"):
        nowcasting.forecast(RAIN[:3], 2)


def test_motion_returns_the_dataset_of_pysteps(pysteps, decibels):
    before = decibels.copy(deep=True)
    ours, theirs = nowcasting.motion(decibels, verbose=False), pysteps.motion.get_method("LK")(decibels)
    assert np.abs(velocity_of(ours) - velocity_of(theirs)).mean() < 0.4
    assert ours.identical(with_velocity(theirs, velocity_of(ours)))
    assert ours.identical(nowcasting.motion(dataset=decibels))
    assert decibels.identical(before)


@pytest.mark.parametrize(("method", "options"), [("extrapolation", {}), ("sprog", {"precip_thr": 0.1})])
def test_pysteps_nowcasts_with_our_motion(pysteps, scans, decibels, method, options):
    nowcast = pysteps.nowcasts.get_method(method)
    ours, theirs = (
        nowcast(with_velocity(scans, velocity_of(motion(decibels))), 6, **options)[NAME]
        for motion in (nowcasting.motion, pysteps.motion.get_method("LK"))
    )
    assert error(ours) < 1.2 * error(theirs)  # a uniform wind favours the stiffer flow


@pytest.mark.parametrize("timesteps", [3, [0, 1, 2.5]])
@pytest.mark.parametrize("first", [0, 2])
def test_a_nowcast_is_labelled_as_by_pysteps(pysteps, scans, timesteps, first):
    moving = with_velocity(scans.isel(time=slice(first, None)))
    before = moving.copy(deep=True)
    ours = nowcasting.forecast(moving, timesteps)
    theirs = pysteps.nowcasts.get_method("extrapolation")(moving, timesteps)
    assert ours.equals(theirs.copy(data={NAME: ours[NAME].values}))
    assert (ours.attrs, ours[NAME].attrs) == (theirs.attrs, theirs[NAME].attrs)
    assert (ours.time.stepsize, ours.time.encoding) == (300, theirs.time.encoding)
    assert ours.identical(nowcasting.forecast(dataset=moving, timesteps=timesteps))
    assert moving.identical(before)


def test_we_nowcast_with_the_motion_and_the_options_of_pysteps(pysteps, scans, decibels):
    moving = with_velocity(scans, velocity_of(pysteps.motion.get_method("LK")(decibels)))
    ours, seconds = nowcasting.forecast(moving, timesteps=6, precip_thr=0.1, measure_time=True)
    ours, theirs = ours[NAME].values, pysteps.nowcasts.get_method("extrapolation")(moving, 6)[NAME].values
    assert (ours.shape, ours.dtype, type(seconds)) == (theirs.shape, theirs.dtype, float)
    assert np.corrcoef(ours[0][INNER].flat, theirs[0][INNER].flat)[0, 1] > 0.95
    assert ours[-1][INNER].var() < 0.8 * theirs[-1][INNER].var()


def test_a_single_field_follows_a_curved_flow_as_in_pysteps(pysteps, event):
    y, x = np.indices(RAIN.shape[1:])
    turning, leads = (
        with_velocity(event.isel(time=[0]), 0.04 * np.stack([64.0 - y, x - 80.0])),
        [0, 1, 2.5, 6],
    )
    theirs = pysteps.nowcasts.get_method("extrapolation")(turning, leads)
    difference = (nowcasting.forecast(turning, leads) - theirs)[NAME].values[:, 30:-30, 40:-40]
    assert np.mean(difference**2) < 0.02 * RAIN[0].var()


def test_pysteps_verifies_and_plots_our_nowcast(pysteps, event, scans):
    from matplotlib import pyplot
    from pysteps.xarray_helpers import geodata_from_dataset

    future = nowcasting.forecast(scans, 2)
    np.testing.assert_array_equal(future[NAME], predict(RAIN[:3], 2))
    truth = event[NAME].sel(time=future.time)
    assert pysteps.verification.det_cat_fct(future[NAME].values, truth.values, 0.3)["CSI"] > 0.7
    pyplot.switch_backend("agg")
    axes = pysteps.visualization.plot_precip_field(future[NAME][0], geodata=geodata_from_dataset(future))
    pyplot.close(axes.figure)
    assert axes.images[0].get_extent() == pytest.approx([0, 320e3, 0, 256e3])


def test_a_missing_scan_and_another_order_of_dimensions_keep_the_step(event):
    moving = nowcasting.motion(event.isel(time=[0, 1, 2, 4]).transpose("x", "time", "y"))
    assert np.abs(velocity_of(moving) - TRUE).mean() < 0.3
    future = nowcasting.forecast(moving.transpose("x", "time", "y"), 2)
    np.testing.assert_array_equal(future.time, event.time[5:7])
    assert np.corrcoef(future[NAME].values[INNER].flat, RAIN[5:7][INNER].flat)[0, 1] > 0.8


def test_a_nowcast_of_a_nowcast_is_issued_at_its_end(event, scans):
    future = nowcasting.forecast(with_velocity(nowcasting.forecast(with_velocity(scans), 2)), 1)
    assert (future.forecast_reference_time.values, *future.time.values) == (*event.time.values[4:6],)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda scans: scans.drop_vars(NAME), "precip_var"),
        (lambda scans: scans.expand_dims(ens_number=2), r"on \(time, y, x\)"),
        (lambda scans: scans.isel(time=0), r"on \(time, y, x\)"),
        (lambda scans: scans.drop_vars("velocity_y"), "expected velocity_x and velocity_y"),
        (lambda scans: scans.isel(time=[2, 1, 0]), "times must increase"),
        (lambda scans: scans.isel(time=[0]).assign_coords(time=scans.time.values[:1]), "stepsize"),
    ],
)
def test_a_bad_dataset_is_named(scans, spoil, message):
    with pytest.raises(InputError, match=message):
        nowcasting.forecast(spoil(with_velocity(scans)), 2)


@pytest.mark.parametrize("arguments", [(), (TRUE, 2), (2, *[None] * 9)])
def test_a_dataset_in_another_call_form_is_refused(scans, arguments):
    with pytest.raises(InputError, match=r"dataset, timesteps"):
        nowcasting.forecast(scans, *arguments)


@pytest.mark.parametrize("outval", [np.nan, -2.0, "min"])
def test_extrapolations_arguments_mean_what_they_do_in_pysteps(pysteps, event, outval):
    arguments = (
        with_velocity(event.isel(time=[0])),
        [5, 20],
        "semilagrangian",
        {"vel_timestep": 5, "outval": outval},
    )
    ours, seconds = nowcasting.forecast(*arguments, True)
    theirs = pysteps.nowcasts.get_method("extrapolation")(*arguments)
    assert np.isclose(ours[NAME], theirs[NAME], atol=0.02, equal_nan=True).mean() > 0.97
    assert seconds > 0
    assert (ours.time.values - event.time.values[0]).tolist() == np.array([5, 20], "m8[m]").astype(
        "m8[ns]"
    ).tolist()


def test_a_fourth_argument_is_a_method_or_a_threshold():
    np.testing.assert_array_equal(
        nowcasting.forecast(RAIN[0], TRUE, 2, "eulerian"), RAIN[[0, 0]].astype("f4")
    )
    np.testing.assert_array_equal(
        nowcasting.forecast(RAIN[:3], TRUE, 2, 0.1), nowcasting.forecast(RAIN[:3], TRUE, 2)
    )


def test_the_ensemble_stands_in_for_steps_in_its_pipeline(pysteps, event, decibels):
    moving, called = pysteps.motion.get_method("LK")(decibels), []
    options = {
        "precip_thr": -10.0,
        "kmperpixel": 2,
        "timestep": 5,
        "noise_method": "nonparametric",
        "seed": 24,
    }
    ours = nowcasting.ensemble(moving, 3, 4, 6, callback=called.append, **options)
    theirs = pysteps.nowcasts.get_method("steps")(moving, 3, 4, 6, **options)
    assert ours.equals(theirs.copy(data={NAME: ours[NAME].values}))
    np.testing.assert_array_equal(np.stack(called, 1), ours[NAME])
    rates = (
        pysteps.utils.transformation.dB_transform(x, inverse=True)[NAME].values[:, -1] for x in (ours, theirs)
    )
    scores = [pysteps.verification.probscores.CRPS(rate[INNER], RAIN[5][INNER]) for rate in rates]
    assert scores[0] < 1.1 * scores[1]


def test_an_ensemble_of_arrays_in_decibels_need_not_be_kept():
    scans, called = 10 * np.log10(RAIN[:3].clip(10**-1.5)), []
    nothing, *seconds = nowcasting.ensemble(
        scans, TRUE, [0, 2], n_ens_members=3, callback=called.append, return_output=False, measure_time=True
    )
    assert (nothing, len(seconds), np.shape(called)) == (None, 2, (2, 3, *RAIN.shape[1:]))
    np.testing.assert_array_equal(called[0], scans[[2, 2, 2]])
    assert called[1].min() == -15
