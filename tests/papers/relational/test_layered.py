import numpy as np
import pytest
import torch
from planted import SIZE, bodies, discs, family, letter, posed, texture
from precision import bound
from textures import panning

import phasecast


def error(frames, context, model="objects"):
    future = phasecast.predict(frames[:context], len(frames) - context, model=model)
    return np.square(future - frames[context:]).mean()


@pytest.mark.parametrize("ground", [0, 0.3 + texture(0, SIZE)], ids=["black", "textured"])
@pytest.mark.parametrize("dark", [False, True])
def test_orbiting_spots_in_one_frame(ground, dark):
    frames = bodies(family(range(15))).max(-1)
    frames = frames + (1 - frames) * ground
    assert error(1 - frames if dark else frames, 5) < 1e-5


def test_two_frames_are_enough_for_shift_rotation_and_scale():
    frames = np.stack([posed(letter("F"), 25 + 30j + (1.75 - 0.5j) * t, 6 * t, 1.01**t) for t in range(8)])
    assert error(frames, 2) < 2e-5


def test_letters_that_overlap_in_every_frame_come_apart():
    one, other = letter("F"), letter("S")
    frames = np.stack(
        [np.maximum(posed(one, 31 + 26j + 1j * t), posed(other, 38 + 30j - 1j * t)) for t in range(12)]
    )
    assert error(frames, 5) < error(frames, 5, "default") / 3


def test_textured_discs_beat_the_pyramid():
    times = np.arange(14)
    frames = discs([12 + 14j + (2.3 + 0.2j) * times, 60 + 42j - (2 + 0.3j) * times])
    assert error(frames, 8) < error(frames, 8, "default") / 2


def test_an_object_that_leaves_is_gone():
    frames = np.stack([posed(letter("F"), 45 + 30j + 3 * t) for t in range(16)])
    assert error(frames, 4) < 1e-6
    assert phasecast.predict(frames[:4], [20], model="objects").max() < 1e-4


def test_what_no_layer_explains_goes_to_the_pyramid():
    frames = panning(range(4), (2, -1), size=SIZE)
    assert phasecast.predict(frames, 2, model="objects") == pytest.approx(
        phasecast.predict(frames, 2), abs=bound(1e-4, rounded=0.1)
    )


def test_layers_have_motion_and_the_ground_has_gradients():
    frames = torch.from_numpy(bodies([[30 + 20j, 32 + 19j]])).movedim(-1, 1).requires_grad_()
    shift, _ = phasecast.estimate_motion(*frames.detach(), model="objects")
    assert shift[20, 30].tolist() == pytest.approx((2, -1), abs=0.01)
    phasecast.predict(frames, 1, model="objects").sum().backward()
    assert frames.grad[-1, 0, 50, 5] == 1


def test_flat_discs_that_touch_come_apart():
    frames = ((3 * bodies(family(range(15)), (1.6, 1.9, 1.5)) - 0.5).clip(0, 1) * [0.7, 1, 0.5]).max(-1)
    assert error(frames, 5) < 1e-4
