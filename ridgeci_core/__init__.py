"""Confidence regions for the filaments of a point cloud.

Based on Wanli Qiao, "Confidence Regions for Filamentary Structures".
"""

from ridgeci_core.analysis import Analysis, confidence_region
from ridgeci_core.errors import DataWarning, ParameterError
from ridgeci_core.facade import Result
from ridgeci_core.sample.sample import Sample, make_sample
from ridgeci_core.settings import Settings

__all__ = [
    "Analysis",
    "DataWarning",
    "ParameterError",
    "Result",
    "Sample",
    "Settings",
    "confidence_region",
    "make_sample",
]
