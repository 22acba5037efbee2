"""What `ChanceTest.of` and `lines_in_band` read from a `Result`, which this layer must not import."""

from __future__ import annotations

from typing import TYPE_CHECKING, Protocol

from ridgeci_core.inference.significance import SignificanceTest
from ridgeci_core.region.region import Region
from ridgeci_core.ridge.estimate import RidgeEstimate
from ridgeci_core.settings import Settings

if TYPE_CHECKING:
    from ridgeci_core.structure.topology import Topology  # slow to import


class StageOutputsLike(Protocol):
    """The members of `StageOutputs` that this layer reads."""

    settings: Settings
    estimate: RidgeEstimate
    significance: SignificanceTest
    support: Region

    @property
    def region(self) -> Region:
        """The confidence region."""

    @property
    def topology(self) -> Topology:
        """The catalogue of filaments or walls."""


class ResultLike(Protocol):
    """An object that holds stage outputs, as `Result` does."""

    @property
    def stages(self) -> StageOutputsLike:
        """The outputs of each stage."""
