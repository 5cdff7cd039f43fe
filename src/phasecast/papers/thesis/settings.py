"""The variants of the thesis's predictor. The defaults are the thesis as it is written."""

from dataclasses import dataclass

from phasecast.settings import check_settings

_MOST_WEIGHTS = 50_000_000


@dataclass(frozen=True)
class ThesisSettings:
    window: int = 9
    hop: int = 2
    padding: int = 2
    sigma: float = 0.17
    """Of the confined Gaussian, as a share of the window."""
    floor: float = 1e-5
    """Algorithm 2's stabiliser; `correlations` learns slower at 1e-3. With no refiner it is learned."""
    refiner: str = "correlations"
    """`correlations` (section 4.4), `residual` (4.3), `shifts` (ours) or `none`."""
    reach: int = 2
    """The cells on each side whose correlations the refiner reads."""
    band: float = 1.0
    """The highest frequency that it reads and writes, in cycles a pixel. Halving it is 16 times as cheap."""
    symmetric: bool = False
    """Tie its weights across the square's eight symmetries, so that each sequence teaches as eight would."""
    clamped: bool = False
    """Keep each prediction within the range of the frames before it is measured again."""
    greedy: bool = True
    """Measure anew on each prediction (3.4). Otherwise the first phase difference serves every step."""
    whole_image: bool = False
    """Use one window over the whole frame (3.4)."""
    learn_window: bool = False
    """Learn a flat top that starts as the confined Gaussian (4.5)."""
    feedback: bool = False
    """Give the refiner its own last output as well (5.3)."""
    moving_window: bool = False
    """Move the synthesis window with the phase difference."""
    residual_shifts: bool = True
    """Show the shifts to the `residual` network. Section 4.3's test zeroes them."""
    width: int = 48
    """Of the `shifts` refiner."""
    rehearsals: int = 0
    """Refinement iterations: the `shifts` refiner predicts the newest frame, and reads its own residual."""
    layers: int = 1
    """The most layers that separate shapes on a black ground are put on, each to be forecast by itself."""

    def __post_init__(self) -> None:
        check_settings(
            self,
            window=range(3, 66),
            hop=range(1, 33),
            padding=range(17),
            sigma=(0.05, 1.0),
            floor=(1e-12, 100.0),
            refiner=("correlations", "residual", "shifts", "none"),
            reach=range(5),
            band=(0.1, 1.0),
            width=range(1, 257),
            rehearsals=range(9),
            layers=range(1, 17),
        )
        if 2 * self.hop > self.window + 1:
            raise ValueError(
                f"hop={self.hop} leaves gaps between round windows; use at most {(self.window + 1) // 2}"
            )
        if self.whole_image and (self.refiner != "none" or self.learn_window or self.moving_window):
            raise ValueError(
                "whole_image has no cells to refine and no window; use it with refiner=none alone"
            )
        if self.feedback and self.refiner in ("none", "residual"):
            raise ValueError(f"refiner={self.refiner} has no output to feed back; use correlations or shifts")
        if self.symmetric and self.refiner == "correlations" and self.window % 2 == 0:
            raise ValueError(f"window={self.window} has no middle pixel; use an odd one, or symmetric=false")
        if self.rehearsals and self.refiner != "shifts":
            raise ValueError(f"refiner={self.refiner} has no refinement iterations (rehearsals); use shifts")
        if self.refiner == "correlations" and (self.cell**2 * (2 * self.reach + 1)) ** 2 > _MOST_WEIGHTS:
            raise ValueError(
                f"cells of {self.cell} pixels need over {_MOST_WEIGHTS:,} weights; use smaller ones"
            )

    @property
    def cell(self) -> int:
        """The side of a padded cell: the thesis's N'."""
        return self.window + 2 * self.padding
