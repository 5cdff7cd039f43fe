"""Anomaly detection: each frame's motion and forecast error, against what is usual at each place.

`features` describes a frame on a coarse grid, `normal` learns how large each feature usually gets there, and
`watch` divides the one by the other as a stream goes by. All of it is NumPy.
"""

from phasecast.api.surprise.watch import ALARM, Surprise, Watch, check_normal_length, clips_of

__all__ = ["ALARM", "Surprise", "Watch", "check_normal_length", "clips_of"]
