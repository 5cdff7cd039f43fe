"""Keep the smooth filling of a gap from passing for evidence: it stands still, or comes and goes."""

from phasecast.ops import CELL, dilate, enlarge, filled, warp
from phasecast.ops.arrays import PIXELS, Planes, chosen, concatenate, detached, floats, namespace
from phasecast.pyramid.camera import fit_camera
from phasecast.pyramid.flow import Flow
from phasecast.pyramid.trajectory import Trajectory

_FEWEST = 4  # clear cells from which a whole frame may take its motion


def without_gaps(flow: Flow, before: Planes, after: Planes) -> tuple[Flow, Planes]:
    """Give the cells that a gap touched the shift of those round them, and no change. Mark the rest with 1.

    `before` and `after` are 1 for the cells that had data throughout in each frame.
    """
    both = before * after
    # A cell's window overlaps its neighbours, and its content may have come out of a gap.
    clear = -dilate(-both)
    sourced = floats(warp(before, filled(detached(flow.shift), clear) / CELL, 1) > 0.5)
    witnessed = clear * -dilate(-sourced)
    # Where gaps are strewn so thickly that few cells are clear, their filling is good enough to follow.
    witnessed = namespace(both).where(witnessed.sum((2, 3), keepdims=True) >= _FEWEST, witnessed, 1)
    change = flow.change * enlarge(both, CELL, flow.change.shape)
    shift, touched = filled(flow.shift, witnessed), namespace(both).amin(witnessed, PIXELS, keepdims=True) < 1
    camera = chosen(touched, fit_camera(shift, witnessed), flow.camera)
    errors, brightening = flow.errors * witnessed, flow.brightening * witnessed
    return Flow(shift, flow.features, change, errors, brightening, camera), witnessed


def continued(trajectory: Trajectory, witnessed: Planes) -> Trajectory:
    """Give the other cells the trajectory of those round them."""
    planes, parts = filled(concatenate(list(trajectory)), witnessed), []
    for part in trajectory:
        parts.append(planes[:, : part.shape[1]])
        planes = planes[:, part.shape[1] :]
    return Trajectory(*parts)
