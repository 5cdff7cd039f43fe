"""`predict` and its kin. Containers, dtypes, units, time and no-data end here."""

from phasecast.api.ensembles import ensemble
from phasecast.api.forecaster import Forecaster
from phasecast.api.functions import estimate_motion, forecast, predict
from phasecast.api.results import Forecast, Motion

__all__ = ["Forecast", "Forecaster", "Motion", "ensemble", "estimate_motion", "forecast", "predict"]
