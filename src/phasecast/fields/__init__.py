"""Fields such as rain, which drift with one flow and change as they go, so that no cell keeps its identity.

Their forecast has no weights: the flow is pooled from measured shifts, and the rest is hindcast.
"""

from phasecast.fields.advection import Advection
from phasecast.fields.evolution import Evolution
from phasecast.fields.field import Field, is_patchy
from phasecast.fields.nowcast import Nowcast
from phasecast.fields.streamlines import pooled_shift, travel

__all__ = ["Advection", "Evolution", "Field", "Nowcast", "is_patchy", "pooled_shift", "travel"]
