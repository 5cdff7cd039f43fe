"""`predict` and its kin. Containers, dtypes, units, time and no-data end here."""

from phasecast.api.forecaster import Forecast, Forecaster, Motion
from phasecast.api.functions import estimate_motion, forecast, predict

__all__ = ["Forecast", "Forecaster", "Motion", "estimate_motion", "forecast", "predict"]
