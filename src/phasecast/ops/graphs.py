"""Convolutional networks, written once: run by PyTorch on tensors, and traced into ONNX Runtime for arrays.

A graph is traced when it is first needed, with its weights as constants, which lets ONNX Runtime repack them
for the CPU. So it fits any checkpoint and any frame size, and cannot go stale. The few messages of onnx.proto
are encoded here because importing `onnx` takes longer than a whole `phasecast predict`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from phasecast.ops.arrays import Array, kernels

_OPSET, _IR_VERSION = 18, 8
_ELEMENTS = {np.dtype(np.float32): 1, np.dtype(np.int64): 7}


@dataclass(frozen=True)
class Symbol:
    """Stands for planes while a network is traced. `graph` collects the fields of a GraphProto."""

    name: str
    graph: list[bytes]

    def __add__(self, other: "Symbol") -> "Symbol":
        return self.node("Add", other)

    def relu(self) -> "Symbol":
        return self.node("Relu")

    def node(self, operator: str, *more: "Symbol | np.ndarray | None", **attributes: Any) -> "Symbol":
        names = [self.name, *(self._name_of(value) for value in more)]
        output = f"{operator}{len(self.graph)}"
        fields = [_message({1: name}) for name in names] + [_message({2: output, 4: operator})]
        fields += [_message({5: _attribute(*item)}) for item in attributes.items()]
        self.graph.append(_message({1: b"".join(fields)}))
        return Symbol(output, self.graph)

    def _name_of(self, value: "Symbol | np.ndarray | None") -> str:
        if not isinstance(value, np.ndarray):
            return value.name if value else ""
        name = f"constant{len(self.graph)}"
        tensor = {1: value.shape, 2: _ELEMENTS[value.dtype], 8: name, 9: value.tobytes()}
        self.graph.append(_message({5: _message(tensor)}))
        return name


def convolve(
    planes: Array, kernel: Array, bias: Array, *, stride: int = 1, padding: int = 0, dilation: int = 1
) -> Array:
    if not isinstance(planes, Symbol):
        return kernels(planes).convolve(planes, kernel, bias, stride, padding, dilation)
    if kernel.shape[1:] == (1, 2 * stride, 2 * stride) and not padding:  # four times as quick, in blocks
        blocks = kernel.reshape(-1, 2, stride, 2, stride).transpose(0, 2, 4, 1, 3)
        planes = planes.node("SpaceToDepth", blocksize=stride)
        kernel, stride = blocks.reshape(len(kernel), -1, 2, 2), 1
    geometry = {"strides": (stride,) * 2, "pads": (padding,) * 4, "dilations": (dilation,) * 2}
    bias = np.zeros(len(kernel), np.float32) if bias is None else bias  # or it is not repacked
    return planes.node("Conv", kernel, bias, **geometry)


def doubled(hidden: Array, like: Array) -> Array:
    """Enlarge twofold, bilinearly, and crop to the shape of `like`."""
    if not isinstance(hidden, Symbol):
        return kernels(hidden).doubled(hidden, like)
    large = hidden.node("Resize", None, np.array([1, 1, 2, 2], np.float32), mode="linear")
    return large.node("Slice", np.zeros(4, np.int64), like.node("Shape"))


def traced(network: Callable[..., list[Array]], channels: list[int]) -> Callable[..., list[np.ndarray]]:
    """Return the network as a function of float32 arrays with these counts of channels."""
    import onnxruntime  # after `phasecast.process` has turned its telemetry off

    graph = [_message({2: "network"})]
    inputs = [Symbol(f"input{number}", graph) for number in range(len(channels))]
    outputs = network(*inputs)
    graph += [_message({11: _planes(x.name, count)}) for x, count in zip(inputs, channels, strict=True)]
    graph += [_message({12: _planes(x.name, f"{x.name} channels")}) for x in outputs]
    options = onnxruntime.SessionOptions()
    # Networks this small gain nothing from a second thread. An arena would keep the largest call's memory.
    options.intra_op_num_threads, options.enable_cpu_mem_arena, options.enable_mem_pattern = 1, False, False
    model = _message({1: _IR_VERSION, 7: b"".join(graph), 8: _message({2: _OPSET})})
    session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    return lambda *arrays: session.run(None, {x.name: array for x, array in zip(inputs, arrays, strict=True)})


def _planes(name: str, channels: int | str) -> bytes:
    """Return a ValueInfoProto for float32 planes of any batch and size."""
    sides = (f"{name} batch", channels, f"{name} rows", f"{name} columns")
    shape = _message({1: tuple(_message({2 if isinstance(side, str) else 1: side}) for side in sides)})
    return _message({1: name, 2: _message({1: _message({1: 1, 2: shape})})})


def _attribute(name: str, value: int | str | tuple[int, ...]) -> bytes:
    field, kind = {int: (3, 2), str: (4, 3), tuple: (8, 7)}[type(value)]
    return _message({1: name, field: value, 20: kind})


def _message(fields: dict[int, Any]) -> bytes:
    """Encode Protocol Buffers fields by their numbers: whole numbers, text, bytes, or tuples of those."""
    parts = []
    for number, values in fields.items():
        for value in values if isinstance(values, tuple) else (values,):
            if isinstance(value, int):
                parts += [_varint(number << 3), _varint(value)]
            else:
                data = value.encode() if isinstance(value, str) else value
                parts += [_varint(number << 3 | 2), _varint(len(data)), data]
    return b"".join(parts)


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + _varint(value >> 7)
