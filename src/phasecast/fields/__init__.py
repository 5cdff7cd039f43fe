"""Fields such as rain, which drift with one flow and change as they go, so that no cell keeps its identity.

Their forecast has no weights. `history` measures the flow and hindcasts, `nowcast` and `ensemble` draw the
future, and `verdict` tells a field from a picture.
"""

from phasecast.fields.field import Field
from phasecast.fields.history import History
from phasecast.fields.model import FieldModel
from phasecast.fields.verdict import Verdict

__all__ = ["Field", "FieldModel", "History", "Verdict"]
