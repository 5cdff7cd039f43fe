"""One shift, turn and zoom fitted to all the cells."""

import pytest
import torch

from phasecast.papers.thesis.similarity import fit_similarity

HOP = 3
PLACE = HOP * (torch.arange(9)[None] + 1j * torch.arange(7)[:, None])


def planes(field):
    return torch.view_as_real(field).movedim(-1, 0)[None]


def edges(seed):
    """Return normal matrices of rank one, as on edges, and the direction along each edge."""
    angle = 7 * torch.rand(PLACE.shape, generator=torch.Generator().manual_seed(seed))
    x, y = angle.cos(), angle.sin()
    return torch.stack([x * x, y * y, x * y])[None], -y + 1j * x


def mass_at(row, column):
    mass = torch.zeros(1, 1, *PLACE.shape)
    mass[..., row, column] = 1
    return mass


@pytest.mark.parametrize("seed", range(3))
def test_sliding_along_edges_does_not_bend_the_fit(seed):
    truth, (normal, along) = 1.5 - 0.5j + (0.01 + 0.1j) * (PLACE - 10), edges(seed)
    shift = planes(truth + 2 * along)
    fitted, _ = fit_similarity(shift, normal, torch.zeros_like(shift), mass_at(3, 4), HOP)
    torch.testing.assert_close(fitted, planes(truth), atol=1e-3, rtol=0)


def test_a_measured_miss_is_added():
    normal, _ = edges(0)
    miss = planes(0.3 + 0.02j * PLACE)
    pull = normal[:, :2] * miss + normal[:, 2:] * miss.flip(1)
    fitted, _ = fit_similarity(torch.ones_like(miss), normal, pull, mass_at(0, 0), HOP)
    torch.testing.assert_close(fitted, 1 + miss, atol=1e-3, rtol=0)


def test_a_carried_field_gains_the_turn_about_the_centre_of_mass():
    velocity, factor, offset = 1 + 2j, 1.02 * torch.tensor(0.12j).exp(), PLACE - PLACE[2, 5]
    carried = planes(velocity + (factor - 1) * offset / factor)
    fitted, gain = fit_similarity(carried, edges(0)[0], torch.zeros_like(carried), mass_at(2, 5), HOP)
    torch.testing.assert_close(fitted + gain, planes(velocity + (factor - 1) * offset), atol=1e-3, rtol=0)


def test_a_blank_frame_rests():
    shift = torch.ones(1, 2, *PLACE.shape)
    fitted, gain = fit_similarity(shift, 0 * edges(0)[0], 0 * shift, 0 * mass_at(0, 0), HOP)
    assert not fitted.any()
    assert not gain.any()
