"""The pyramid's four small networks, their layers, and the bank of local Fourier filters."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from phasecast.ops import CELL
from phasecast.ops.arrays import Array, Planes, constant, namespace
from phasecast.ops.graphs import Symbol, convolve, doubled, traced
from phasecast.pyramid.settings import PyramidSettings

BINS = ((1, 0), (0, 1), (1, 1), (1, -1), (2, 0), (0, 2), (2, 2), (2, -2))
"""The `(fx, fy)` that are read, in cycles a window: four directions in two octaves."""
_UNCERTAINTY_WIDTH = 16


class Layer(NamedTuple):
    """A convolution. One with a `start` is a head, which gives those values until it is trained."""

    inputs: int
    outputs: int
    size: int = 1
    stride: int = 1
    dilation: int = 1
    start: tuple[float, ...] = ()

    @classmethod
    def head(cls, inputs: int, *start: float) -> "Layer":
        return cls(inputs, len(start), start=start)

    def initial(self, name: str, normal: Callable[[tuple[int, ...]], Array]) -> dict[str, Array]:
        """Return its tensors before training, of the kind that `normal` draws."""
        (matrix, shape), (bias, _) = self.shapes(name).items()
        values = normal(shape) * (0 if self.start else shape[1] ** -0.5)
        start = namespace(values).asarray(self.start or [0] * self.outputs, dtype=values.dtype)
        return {matrix: values, bias: start}

    def shapes(self, name: str) -> dict[str, tuple[int, ...]]:
        """Return its two tensors. The first is a matrix, which the optimiser treats as such."""
        matrix = f"{name}.{'readout' if self.start else 'weight'}"
        return {matrix: (self.outputs, self.size**2 * self.inputs), f"{name}.bias": (self.outputs,)}


def layers(settings: PyramidSettings) -> dict[str, Layer]:
    """Return every layer, under the name that checkpoints store. Each stage lists its inputs and outputs."""
    flow, fine, wide = settings.refiner_width, settings.carrier_width, settings.carrier_wide
    width, coarser = settings.arrival_width, range(settings.carrier_levels - 1)

    def body(name: str, width: int, depth: int) -> dict[str, Layer]:
        return {f"{name}.body.{n}": Layer(width, width, 3, dilation=1 + n) for n in range(depth)}

    return {
        "measure.refiner.embed": Layer(53, flow),
        **body("measure.refiner", flow, settings.refiner_depth),
        "measure.refiner.head": Layer.head(flow, 0.8, 0, 0.5, *[0] * 6),  # follows the near slope fit
        "carrier.embed": Layer(57, fine),
        "carrier.recall": Layer(flow, fine),
        "carrier.merged": Layer(fine, fine, 3),
        **{f"carrier.down.{n}": Layer(wide if n else fine, wide, 3, stride=2) for n in coarser},
        **{f"carrier.across.{n}": Layer(wide, wide, 3) for n in coarser},
        "carrier.to_fine": Layer(wide, fine),
        "carrier.head": Layer.head(fine, *[0] * 48),  # each cell keeps its velocity
        "arrival.embed": Layer(31, width),
        **body("arrival", width, settings.arrival_depth),
        "arrival.head": Layer.head(width, 0, 0, 0, 0, -1, 0, 0, -0.5, -1, -1, -1, -2, -2),  # the nearest wins
        "variance.embed": Layer(34, _UNCERTAINTY_WIDTH),
        **body("variance", _UNCERTAINTY_WIDTH, 1),
        "variance.head": Layer.head(_UNCERTAINTY_WIDTH, *[-1, -2, -1.5, -2.5, -2, -2] * 2, -0.7, -1.5),
    }


def shapes(settings: PyramidSettings) -> dict[str, tuple[int, ...]]:
    return {part: shape for name, x in layers(settings).items() for part, shape in x.shapes(name).items()}


class Weights:
    """A checkpoint's settings and tensors, as NumPy arrays or as PyTorch's."""

    def __init__(self, settings: PyramidSettings, tensors: Mapping[str, Array]) -> None:
        self.settings, self.tensors, self._layers = settings, tensors, layers(settings)
        self._graphs: dict[Callable[..., Any], Callable[..., list[np.ndarray]]] = {}

    @classmethod
    def checked(cls, settings: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> "Weights":
        """Raise `ValueError` or `TypeError` unless the arrays are those of the settings' layers."""
        weights = cls(PyramidSettings(**settings), {name: x.astype(np.float32) for name, x in arrays.items()})
        if {name: array.shape for name, array in arrays.items()} != shapes(weights.settings):
            raise ValueError("the arrays do not fit the layers")
        return weights

    def run(self, network: Callable[..., list[Array]], *inputs: Planes) -> list[Planes]:
        if not isinstance(inputs[0], np.ndarray):
            return [output.contiguous() for output in network(self, *inputs)]
        if network not in self._graphs:
            self._graphs[network] = traced(partial(network, self), [planes.shape[1] for planes in inputs])
        return self._graphs[network](*inputs)

    def layer(self, name: str, planes: Array) -> Array:
        layer = self._layers[name]
        matrix, bias = (self.tensors[part] for part in layer.shapes(name))
        kernel = matrix.reshape(layer.outputs, layer.size, layer.size, -1).swapaxes(1, 3).swapaxes(2, 3)
        padding = layer.size // 2 * layer.dilation
        return convolve(planes, kernel, bias, stride=layer.stride, padding=padding, dilation=layer.dilation)


def local_spectra(_: Weights, padded: Array) -> list[Array]:
    """Return each cell's Fourier transform at `BINS`, real parts first, blind to brightness."""
    filters = _fourier_filters() if isinstance(padded, Symbol) else constant(_fourier_filters, padded)
    return [convolve(padded, filters, None, stride=CELL)]


def refiner(weights: Weights, planes: Array) -> list[Array]:
    """Return what corrects the flow, and the features that the trajectory network reads too."""
    hidden = _residual(weights, "measure.refiner", weights.settings.refiner_depth, planes)
    return [weights.layer("measure.refiner.head", hidden), hidden]


def trajectory_network(weights: Weights, planes: Array, features: Array) -> list[Array]:
    """A U-Net over the cells."""
    levels = [(weights.layer("carrier.embed", planes) + weights.layer("carrier.recall", features)).relu()]
    for level in range(weights.settings.carrier_levels - 1):
        levels.append(weights.layer(f"carrier.down.{level}", levels[-1]).relu())
    hidden = None
    for level, own in enumerate(levels[:0:-1]):
        both = own if hidden is None else own + doubled(hidden, own)
        hidden = own + weights.layer(f"carrier.across.{level}", both).relu()
    fine = levels[0] + doubled(weights.layer("carrier.to_fine", hidden), levels[0])
    return [weights.layer("carrier.head", fine + weights.layer("carrier.merged", fine).relu())]


def occlusion_network(weights: Weights, planes: Array) -> list[Array]:
    hidden = _residual(weights, "arrival", weights.settings.arrival_depth, planes)
    return [weights.layer("arrival.head", hidden)]


def uncertainty_network(weights: Weights, planes: Array) -> list[Array]:
    return [weights.layer("variance.head", _residual(weights, "variance", 1, planes))]


def _residual(weights: Weights, name: str, depth: int, planes: Array) -> Array:
    hidden = weights.layer(f"{name}.embed", planes).relu()
    for layer in range(depth):
        hidden = hidden + weights.layer(f"{name}.body.{layer}", hidden).relu()
    return hidden


def _fourier_filters() -> np.ndarray:
    taper = np.hanning(2 * CELL + 2)[1:-1]
    window = np.outer(taper, taper) / taper.sum() ** 2
    angle = np.einsum("kd,dyx->kyx", BINS, np.indices(window.shape)[::-1]) * (-np.pi / CELL)
    waves = np.concatenate([np.cos(angle), np.sin(angle)])
    return ((waves - (waves * window).sum((1, 2), keepdims=True)) * window)[:, None].astype(np.float32)
