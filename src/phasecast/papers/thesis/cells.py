"""From frames to local spectra and back, in the ways that the variants ask for."""

import torch
import torch.nn.functional as F
from jaxtyping import Complex, Float
from torch import Tensor, nn

from phasecast import spectral
from phasecast.papers.thesis.settings import ThesisSettings

Frames = Float[Tensor, "batch channel height width"]
Spectra = Complex[Tensor, "batch channel rows columns fy fx"]
Difference = Complex[Tensor, "batch rows columns fy fx"]


class Cells(nn.Module):
    """Overlapping cells under a round window (Nogga 2020, algorithms 1, 3 and 4)."""

    gaussian: Tensor

    def __init__(self, settings: ThesisSettings) -> None:
        super().__init__()
        self.settings = settings
        gaussian = spectral.confined_gaussian(settings.window, sigma=settings.sigma, radial=True)
        self.register_buffer("gaussian", gaussian, persistent=False)
        if settings.learn_window:
            self.coefficients = nn.Parameter(spectral.fit_flat_top(gaussian))

    @property
    def window(self) -> Tensor:
        if not self.settings.learn_window:
            return self.gaussian
        return spectral.flat_top(
            self.settings.window, coefficients=self.coefficients, radial=True, device=self.gaussian.device
        )

    def bins(self, height: int, width: int) -> float:
        """Return about how many values the analysis of one channel has."""
        return height * width * (self.settings.cell / self.settings.hop) ** 2 / 2

    def analyse(self, frames: Frames) -> Spectra:
        return spectral.lft(frames, self.window, hop=self.settings.hop, padding=self.settings.padding)

    def leak(self, like: Frames) -> Difference:
        """Return what the window spreads into a cell's other bins from a sum of 1 in its first."""
        flat = self.analyse(torch.ones_like(like[:1, :1]))[:, 0]
        leak = flat / flat[..., :1, :1].real.clamp(min=1e-3)
        leak[..., 0, 0] = 0
        return leak

    def move(self, frames: Frames, spectra: Spectra, difference: Difference) -> Frames:
        """Return `frames`, whose analysis is `spectra`, one step on."""
        hop, difference = self.settings.hop, difference[:, None]
        if self.settings.moving_window:
            return spectral.ilft_moving(spectra, difference, self.window, hop=hop, behind=frames)
        shape = frames.shape[2], frames.shape[3]
        return spectral.ilft(spectral.phase_add(spectra, difference), self.window, hop=hop, shape=shape)

    def on_pixels(self, cells: Float[Tensor, "batch channel rows columns"], like: Frames) -> Frames:
        """Interpolate values between the cells' centres."""
        size = [(count - 1) * self.settings.hop + 1 for count in cells.shape[2:]]
        pixels = F.interpolate(cells, size, mode="bilinear", align_corners=True)
        return pixels[..., : like.shape[2], : like.shape[3]]


class WholeImage(Cells):
    """One square, untapered cell that holds the whole frame and its padding (section 3.4)."""

    def bins(self, height: int, width: int) -> float:
        return (max(height, width) + 2 * self.settings.padding) ** 2 / 2

    def analyse(self, frames: Frames) -> Spectra:
        side = max(frames.shape[2:]) + 2 * self.settings.padding
        return torch.fft.rfft2(frames, (side, side))[:, :, None, None]

    def move(self, frames: Frames, spectra: Spectra, difference: Difference) -> Frames:
        moved = spectral.phase_add(spectra, difference[:, None])[:, :, 0, 0]
        return torch.fft.irfft2(moved, (moved.shape[2],) * 2)[..., : frames.shape[2], : frames.shape[3]]

    def on_pixels(self, cells: Float[Tensor, "batch channel rows columns"], like: Frames) -> Frames:
        return cells.expand(-1, -1, *like.shape[2:])
