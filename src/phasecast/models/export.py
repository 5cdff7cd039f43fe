"""A pyramid's whole work for one frame, as an ONNX graph that needs nothing of phasecast's to run."""

import logging
import warnings
from collections.abc import Sequence
from pathlib import Path

import onnx
import onnxruntime
import torch
from torch import Tensor, nn

from phasecast.io.atomic import atomic_path
from phasecast.models.pyramid import PhasePyramid
from phasecast.ops.arrays import tree_map
from phasecast.pyramid import Stream

OPSET = 18


class OneFrame(nn.Module):
    """Takes bytes `(height, width, channel)` and a flat state, and returns the forecast and the next state.

    A state of zeros starts a sequence.
    """

    def __init__(self, model: PhasePyramid, leads: Sequence[float], sharp: float) -> None:
        super().__init__()
        self.model, self.leads, self.sharp = model, leads, sharp

    def forward(self, frame: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        planes = frame.permute(2, 0, 1)[None]
        first = self.model.observe(None, planes)
        # A first frame follows itself, which leaves the state of a first frame.
        state = state.where(state[:1] > 0, _flat(first))
        parts = iter(state[1:].split([leaf.numel() for leaf in _leaves(first)]))
        earlier = tree_map(lambda like: next(parts).view(like.shape).to(like.dtype), first)
        stream = self.model.observe(earlier, planes)
        forecast = torch.cat(list(self.model.predict(stream, self.leads, sharp=self.sharp)))
        return forecast.permute(0, 2, 3, 1), _flat(stream)


def export(
    model: PhasePyramid, path: Path, shape: tuple[int, int, int], leads: Sequence[float], *, sharp: float
) -> None:
    """Write the graph for frames of one `shape`, with its weights inside."""
    module, frame = OneFrame(model, leads, sharp).eval(), torch.zeros(shape, dtype=torch.uint8)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it reports every optional package that it lacks
    with torch.no_grad(), warnings.catch_warnings(action="ignore", category=FutureWarning):
        program = torch.onnx.export(
            module,
            (frame, torch.zeros_like(_flat(model.observe(None, frame.permute(2, 0, 1)[None])))),
            input_names=["frame", "state"],
            output_names=["forecast", "next_state"],
            opset_version=OPSET,
            optimize=False,  # it would take minutes over what `_folded` does in seconds
            verbose=False,
        )
    assert program is not None
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # stack traces, with the paths of this installation
    with atomic_path(path) as draft:
        draft.write_bytes(_folded(program.model_proto, draft).SerializeToString())


def _folded(graph: onnx.ModelProto, scratch: Path) -> onnx.ModelProto:
    """Fold its constants. ONNX Runtime's basic level keeps to the standard operators."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath, options.log_severity_level = str(scratch), 3
    onnxruntime.InferenceSession(graph.SerializeToString(), options, ["CPUExecutionProvider"])
    folded = onnx.load_model_from_string(scratch.read_bytes())
    folded.ClearField("opset_import")  # it lists all of its own
    folded.opset_import.append(onnx.helper.make_opsetid("", OPSET))
    return folded


def _flat(stream: Stream) -> Tensor:
    return torch.cat([torch.ones(1), *(leaf.float().flatten() for leaf in _leaves(stream))])


def _leaves(stream: Stream) -> list[Tensor]:
    leaves: list[Tensor] = []
    tree_map(leaves.append, stream.alike(gaps=False))
    return leaves
