"""What a user interface needs besides the analysis API: output types, limits, checks and formatting.

The app imports the stages' internals only through this module, so this list is all that it depends on.
"""

from typing import TYPE_CHECKING

from ridgeci_core.arrays import Array, norm
from ridgeci_core.bootstrap.draws import CHUNK_SIZE
from ridgeci_core.bootstrap.suprema import compute_upper_quantile
from ridgeci_core.errors import require
from ridgeci_core.formatting import format_count, format_length, format_level, format_p_value
from ridgeci_core.inference.flatness import FlatnessTest
from ridgeci_core.inference.sharpness import LiteralFormulas
from ridgeci_core.region.polygons import to_multipolygon
from ridgeci_core.result.crossing import BandCrossing, find_band_crossing
from ridgeci_core.result.evaluation import Transect
from ridgeci_core.result.messages import ASSUMPTIONS_NOTE, TRUNCATED_DATA_WARNING, UNEQUAL_SCALES_WARNING
from ridgeci_core.result.shuffles import ChanceTrialRunner
from ridgeci_core.sample.data_checks import is_truncated
from ridgeci_core.sample.geometry import AngularGeometry
from ridgeci_core.sample.sample import MIN_GROUPS, is_in_polygon
from ridgeci_core.settings import MAX_REPLICATES, MIN_REPLICATES, SETTING_CHOICES
from ridgeci_core.stability.recurrence import (
    DEFAULT_RESAMPLE_COUNT,
    Stability,
    format_recurrence,
    resolve_resample_count,
)
from ridgeci_core.stability.trials import StabilityTrial, StabilityTrialRunner
from ridgeci_core.statistic import STATISTICS, Statistic
from ridgeci_core.structure.candidates import Candidate
from ridgeci_core.structure.chance import (
    MAX_SHUFFLE_COUNT,
    ChanceTest,
    get_default_shuffle_count,
    resolve_shuffle_count,
)
from ridgeci_core.structure.features import Filament, Wall
from ridgeci_core.structure.membership import FeaturePatches
from ridgeci_core.structure.profiles import Profile

if TYPE_CHECKING:
    from ridgeci_core.comparison import samples

type SampleComparison = samples.SampleComparison  # for annotations only: the module is slow to import

__all__ = [
    "ASSUMPTIONS_NOTE",
    "CHUNK_SIZE",
    "DEFAULT_RESAMPLE_COUNT",
    "MAX_REPLICATES",
    "MAX_SHUFFLE_COUNT",
    "MIN_GROUPS",
    "MIN_REPLICATES",
    "SETTING_CHOICES",
    "STATISTICS",
    "TRUNCATED_DATA_WARNING",
    "UNEQUAL_SCALES_WARNING",
    "AngularGeometry",
    "Array",
    "BandCrossing",
    "Candidate",
    "ChanceTest",
    "ChanceTrialRunner",
    "FeaturePatches",
    "Filament",
    "FlatnessTest",
    "LiteralFormulas",
    "Profile",
    "SampleComparison",
    "Stability",
    "StabilityTrial",
    "StabilityTrialRunner",
    "Statistic",
    "Transect",
    "Wall",
    "compute_upper_quantile",
    "find_band_crossing",
    "format_count",
    "format_length",
    "format_level",
    "format_p_value",
    "format_recurrence",
    "get_default_shuffle_count",
    "is_in_polygon",
    "is_truncated",
    "norm",
    "require",
    "resolve_resample_count",
    "resolve_shuffle_count",
    "to_multipolygon",
]
