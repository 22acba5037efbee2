"""Populations with exactly known ridges, from which samples can be drawn."""

from ridgeci_core.examples.population import (
    Draw,
    EmpiricalPopulation,
    Example,
    Population,
    TrueCenterline,
    TrueRidge,
)
from ridgeci_core.examples.registry import EXAMPLES

__all__ = ["EXAMPLES", "Draw", "EmpiricalPopulation", "Example", "Population", "TrueCenterline", "TrueRidge"]
