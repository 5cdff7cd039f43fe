"""What `relational` and `objects` share: a window of frames, the dynamics, and how those are trained."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from phasecast.papers.relational.relations import PRECISION, Candidates, RelationalDynamics, features
from phasecast.predictor import Clips, Frame, Unrolled
from phasecast.settings import check_settings

Result = TypeVar("Result")

_JITTER = (1e-3, 0.5)  # pixels; the range of the noise that tracks are given in training
_DRIFTING = 0.3  # the share of those whose noise accumulates, as a real tracker's does


@dataclass(frozen=True)
class RelationalSettings:
    hidden: int = 64
    """The size of the GRU's state."""
    graph: bool = True
    """False is the paper's NoGraph: every object moves by itself."""
    context: int = 12
    """The frames that a forecast is made from."""

    def __post_init__(self) -> None:
        check_settings(self, hidden=range(1, 513), context=range(3, 65))


@dataclass(frozen=True)
class Window:
    """The latest frames, and their times in steps, with 0 at the newest."""

    frames: tuple[Frame, ...]
    times: tuple[float, ...]
    _results: dict[object, Any] = field(default_factory=dict, init=False, repr=False, compare=False)

    def analysed(self, analyse: Callable[["Window"], Result]) -> Result:
        """Return `analyse(self)`, which is worked out once however many forecasts ask for it."""
        if analyse not in self._results:
            self._results[analyse] = analyse(self)
        return self._results[analyse]

    def __reduce__(self) -> tuple[type, tuple]:
        return Window, (self.frames, self.times)


class Related(Unrolled[Window]):
    """A model that finds tracks in its latest frames and carries them on by their relations.

    Observing only stores a frame. Tracking makes discrete choices on the host, when a forecast is asked for.
    """

    settings_type = RelationalSettings
    settings: RelationalSettings
    learning_rate = 1e-2
    seed_frames = 5

    def __init__(self, settings: RelationalSettings) -> None:
        super().__init__()
        self.settings, self.context = settings, settings.context
        self.dynamics = RelationalDynamics(settings.hidden, graph=settings.graph)

    @abstractmethod
    def tracks(self, clip: np.ndarray) -> np.ndarray:
        """Return the positions `(object, time)` in a clip `(time, y, x, channel)`."""

    def observe(self, state: Window | None, frame: Frame, elapsed: float = 1.0) -> Window:
        frames, times = (state.frames, state.times) if state else ((), ())
        times = (*(time - elapsed for time in times), 0.0)
        return Window((*frames, frame)[-self.context :], times[-self.context :])

    def loss(self, past: Clips, future: Clips, done: float, rng: Generator) -> Tensor:
        """Return the log error of the future positions along the graph's links. No true graph is needed."""
        clips = torch.cat([past, future], 1).movedim(2, -1).numpy(force=True)
        count = past.shape[1]
        times = np.arange(1.0 - count, future.shape[1] + 1)
        shown = slice(count - int(rng.integers(3, min(count, self.context) + 1)), count)
        examples = [self._example(self.tracks(clip), times, shown, rng) for clip in clips]
        inputs, line, circle = (torch.cat(part) for part in zip(*examples, strict=True))
        weight = self.dynamics(inputs)
        line, circle = line.to(weight.device), circle.to(weight.device)
        error = torch.lerp(line, circle, weight[:, None, None]).square().sum(-1).mean(-1)
        return (error / PRECISION**2).log1p().sum() / max(len(error), 1)

    def _example(
        self, tracks: np.ndarray, times: np.ndarray, shown: slice, rng: Generator
    ) -> tuple[Tensor, ...]:
        """Return the GRU's input for each link, and the line's and the circle's errors `(link, lead, 2)`."""
        tracks = tracks * np.exp(rng.uniform(-1, 1))
        noise = rng.standard_normal((*tracks.shape, 2)) @ [1, 1j] * np.exp(rng.uniform(*np.log(_JITTER)))
        tracks = tracks + (noise.cumsum(1) if rng.random() < _DRIFTING else noise)
        candidates = Candidates.of(tracks[:, shown], times[shown])
        parents = self.dynamics.parents(candidates)
        links, later = candidates.chosen(parents), slice(shown.stop, None)
        truth = (tracks - np.vstack([tracks, np.zeros(len(times))])[parents])[:, later]
        errors = (np.nan_to_num(arc.at(times[later]) - truth) for arc in (links.line, links.circle))
        return features(links), *(torch.view_as_real(torch.from_numpy(error)).float() for error in errors)
