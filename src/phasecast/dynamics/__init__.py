"""From the shifts that cells have had to the shifts that they will have."""

from phasecast.dynamics.arrival import Arrival, ArrivalNetwork, lead_table
from phasecast.dynamics.carrier import Carrier, Course
from phasecast.dynamics.history import History
from phasecast.dynamics.splat import expected_shift

__all__ = ["Arrival", "ArrivalNetwork", "Carrier", "Course", "History", "expected_shift", "lead_table"]
