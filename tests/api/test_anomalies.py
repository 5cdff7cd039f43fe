"""Events planted in a street whose upper lane goes right and whose lower lane goes left."""

from functools import cache

import numpy as np
import pytest
from planted import texture

from phasecast import Forecaster, InputError
from phasecast.api.surprise import ALARM
from phasecast.api.surprise.features import DIRECTIONS
from phasecast.api.surprise.normal import Normal

SIZE, SIDE, START = (96, 128), 12, 8
EVENTS = {  # the top left corner of one more car, by frames since START
    "too fast": lambda t: (6 * t, 6),
    "the wrong way": lambda t: (100 - 2 * t, 6),
    "the wrong place": lambda t: (10 + 2 * t, 78),
    "a sudden stop": lambda t: (30 + 2 * min(t, 0), 6),
}


def street(count, event=None, first=0):
    frames = np.repeat(0.4 + texture(0, SIZE)[None], count, 0)
    car = 0.7 + texture(1, (SIDE, SIDE), 0.15)
    for t, frame in enumerate(frames):
        places = [(-2 * (t + first) % 70 + gap - SIDE, 42) for gap in (0, 70)]
        if event is None:
            places += [(2 * (t + first) % 70 + gap - SIDE, 6) for gap in (0, 70)]
        elif (place := event(t - START)) and (t >= START or event is EVENTS["a sudden stop"]):
            places.append(place)
        for x, y in places:
            frame[y : y + SIDE, max(x, 0) : max(x + SIDE, 0)] = car[:, max(-x, 0) : max(SIZE[1] - x, 0)]
    return (255 * frames.clip(0, 1)).astype(np.uint8)


@cache
def taught():
    return Forecaster(surprise=True, normal=[street(85)])


def watched(frames, normal=None, times=None):
    forecaster, rows = Forecaster(surprise=True, normal=normal), []
    for index, frame in enumerate(frames):
        forecaster.observe(frame, None if times is None else times[index])
        rows.append(forecaster.surprise)
    return np.array(rows)


def test_ordinary_footage_raises_no_alarm():
    scores = watched(street(24, first=13), taught())[3:, 0]
    assert np.median(scores) == pytest.approx(1, abs=0.2)
    assert np.percentile(scores, 85) < ALARM


@pytest.mark.parametrize("name", EVENTS)
def test_each_kind_of_event_is_seen_and_placed(name):
    scores, x, y, _ = watched(street(START + 8, EVENTS[name]), taught()).T
    assert np.median(scores[3:START]) < 1.25
    later = START + 4  # by when the forecast has caught up, so that its error is not what tells
    assert scores[later] > ALARM
    assert (x[later], y[later]) == pytest.approx(np.add(EVENTS[name](4), SIDE / 2), abs=SIDE)


def test_a_stream_does_not_grow_used_to_a_lasting_event():
    lasting = street(70, lambda t: (6 * (t + START) % 114, 6), first=40)[START:]
    scores = watched(np.concatenate([street(40 + START), lasting]))[:, 0]
    assert np.median(scores[20 : 40 + START]) < 0.9 * ALARM
    assert np.percentile(scores[-20:], 20) > ALARM


def test_normal_footage_at_another_rate_sets_the_same_speeds():
    class Timed(list):
        times = np.arange(30) / 10

    normal = Forecaster(surprise=True, normal=[Timed(street(30))])
    assert np.median(watched(street(24)[::2], normal, np.arange(12) / 5)[4:, 0]) < ALARM


@pytest.mark.parametrize(
    ("normal", "message"),
    [
        ([street(24)[:, :48]], "a frame is 128x96 uint8 .* the normal footage is 128x48"),
        ([street(24)[:, :16, :16] / 255], "normal footage is 16x16 float64"),
        ([street(6)], "has 6 frames; give at least 20"),
        ([], "give at least 20"),
        (["street.mp4"], "phasecast.read"),
    ],
)
def test_unfit_normal_footage_is_refused(normal, message):
    with pytest.raises(InputError, match=message):
        watched(street(1), normal)


def test_normal_footage_needs_a_score_to_serve():
    with pytest.raises(InputError, match="surprise=True"):
        Forecaster(normal=[street(2)])


def test_a_direction_counts_once_enough_has_gone_by():
    def limit_against_the_flow(count):
        features = np.zeros((1, DIRECTIONS + 2, 9, 30), np.float32)
        normal = Normal.empty(features)
        for index in range(count):
            moving = features.copy()
            moving[0, 0, 4, index // 40 * 20 % 30] = 2
            normal = normal.including(moving)
        return normal.limits(8)[0, DIRECTIONS // 2, 4, 0]

    assert 2 / limit_against_the_flow(20) < ALARM < 2 / limit_against_the_flow(400)


def test_a_list_of_colour_frames_is_one_normal_clip():
    frames = np.stack([street(22)[:, :32, :32]] * 3, -1)
    listed, stacked = (Forecaster(surprise=True, normal=x) for x in ([*frames], [frames]))
    np.testing.assert_array_equal(watched(frames[:4], listed), watched(frames[:4], stacked))


def test_a_forecaster_without_normal_footage_cannot_lend_any():
    with pytest.raises(InputError, match="no normal footage"):
        Forecaster(surprise=True, normal=Forecaster(surprise=True))
