"""Fit all surfaces together: pair the points with their cells, solve, and move their rims."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import ndimage, sparse

from ridgeci_core.arrays import Array, dot
from ridgeci_core.centerline.curves import LocalParameters
from ridgeci_core.centerline.height_fields import (
    STRIPS_PER_SIDE,
    HeightField,
    SurfaceSeed,
    build_height_field,
)
from ridgeci_core.centerline.mixture import (
    DEFAULT_MIXTURE_TUNING,
    STRIP_COUNT,
    BlockLayout,
    Pairs,
    ScatterMixture,
)
from ridgeci_core.centerline.network_fit import DEFAULT_NETWORK_FIT_TUNING
from ridgeci_core.centerline.observations import Observations
from ridgeci_core.centerline.regression import LinearTerms
from ridgeci_core.centerline.solver import LinearModel, Solution, solve_locations
from ridgeci_core.centerline.uncertainty import ErrorModel, build_error_models
from ridgeci_core.field.kde import KernelDensityEstimate

_MIN_VOLUME_FACTOR = 0.3  # near a center of curvature, where the normals converge
_PROJECTION_STEP_COUNT = 2
_PROJECTION_TOLERANCE = 0.3  # cells; the error of a foot point that is found on the cell's tangent plane


@dataclass(frozen=True)
class SurfaceFitTuning:
    """Constants of `fit_surfaces`. A schedule lists the number of Newton steps in each round.

    A schedule ends early once the fit has converged.
    """

    initial_schedule: tuple[int, ...] = (4, 2)
    """The fit that starts from the ridge."""
    schedule: tuple[int, ...] = (2, 2)
    """The fit after the knots have been spaced according to the scatter."""
    final_step_count: int = 2
    """The number of steps in the last round, which alone uses every point of a large sample."""
    ridge_prior: float = 3.0
    """The prior standard deviation of a control point's offset from the ridge, in bandwidths."""
    max_step: float = 0.75
    """Upper limit of a control point's move in one round, in cells."""
    curvature_length: float = 1.0
    """The distance over which the curvature is expected to change by its own size, in surface diameters."""
    rim_width: float = 2.5
    """The rim lies at most this many bandwidths inside the footprint of the ridge."""
    plateau_scale: float = 3.0
    """The density at the rim is half of its mean over a kernel that is this many times wider."""


DEFAULT_SURFACE_FIT_TUNING = SurfaceFitTuning()


@dataclass(frozen=True, eq=False)
class SurfaceFit:
    """The result of `fit_surfaces`."""

    surfaces: list[HeightField]
    """The fitted surfaces, in the order of their seeds."""
    solution: Solution
    """The last Newton step."""
    observations: Observations
    """The fitted points."""

    @cached_property
    def error_models(self) -> list[ErrorModel]:
        """The sampling distribution of each surface's heights."""
        groups = self.observations.field.sample.groups
        rows = self.observations.rows[self.solution.mixture.pairs.point_indices]
        return build_error_models(self.solution, None if groups is None else groups[rows])


class _SurfaceTerms(NamedTuple):
    """One surface's part of the joint problem, with its own indices of cells and control points."""

    blocks: BlockLayout
    pairs: Pairs
    model: LinearModel


def fit_surfaces(
    field: KernelDensityEstimate,
    seeds: list[SurfaceSeed],
    tuning: SurfaceFitTuning = DEFAULT_SURFACE_FIT_TUNING,
) -> SurfaceFit:
    """Fit the surfaces about which the points scatter, in three dimensions.

    Parameters
    ----------
    field
        The density estimate, which supplies the sample.
    seeds
        At least one part of the ridge. Each must be a height field over its plane.
    tuning
        The algorithm's constants.

    Returns
    -------
    SurfaceFit
    """
    observations = thinned = Observations.from_field(field)
    if len(observations.rows) > DEFAULT_NETWORK_FIT_TUNING.max_unthinned_count:
        thinned = observations.thin_dense_cells(DEFAULT_NETWORK_FIT_TUNING.max_cell_count)

    def run_schedule(surfaces: list[HeightField], schedule: tuple[int, ...]) -> list[HeightField]:
        for step_count in schedule:
            fit = _run_round(thinned, surfaces, step_count, tuning)
            surfaces = fit.surfaces
            if fit.solution.is_converged:
                break
        return surfaces

    surfaces = run_schedule(list(map(build_height_field, seeds)), tuning.initial_schedule)
    surfaces = run_schedule(list(map(build_height_field, seeds, surfaces, strict=True)), tuning.schedule)
    return _run_round(observations, surfaces, tuning.final_step_count, tuning)


def _run_round(
    observations: Observations, surfaces: list[HeightField], step_count: int, tuning: SurfaceFitTuning
) -> SurfaceFit:
    blocks, pairs, model = _concatenate_terms(
        [_linearize_surface(observations, surface, tuning) for surface in surfaces]
    )
    parameters = LocalParameters(*np.hstack([surface.parameters for surface in surfaces]))
    mixture = ScatterMixture(blocks, pairs, parameters, 1)
    solution = solve_locations(model, mixture, step_count)

    strip_weights = np.bincount(
        pairs.strip_indices, pairs.weights * mixture.memberships, blocks.strip_exposures.size
    ).reshape(-1, STRIP_COUNT)
    fitted_surfaces = []
    for index, surface in enumerate(surfaces):
        is_own = blocks.feature_indices == index
        max_step = tuning.max_step * surface.grid.spacing
        steps = solution.displacements[model.control_features == index, 0].clip(-max_step, max_step)
        fitted = replace(
            surface,
            heights=surface.heights + steps,
            parameters=LocalParameters(*(values[is_own] for values in mixture.parameters)),
        )
        densities = strip_weights[is_own] / blocks.sizes[is_own, None]
        fitted_surfaces.append(replace(fitted, rim_margins=_estimate_rim(fitted, densities.ravel(), tuning)))
    return SurfaceFit(fitted_surfaces, solution, observations)


def _linearize_surface(
    observations: Observations, surface: HeightField, tuning: SurfaceFitTuning
) -> _SurfaceTerms:
    """Pair `observations` with the cells of `surface`, and express their offsets in its heights."""
    grid = surface.grid
    parameters = surface.parameters
    radii = DEFAULT_MIXTURE_TUNING.compute_window_radii(parameters)
    tangents, normals, strip_curvatures = surface.compute_frames(*grid.strips)
    cosines = grid.axes[2] @ normals
    areas = grid.spacing**2 * (1 / cosines).reshape(-1, STRIP_COUNT).mean(axis=1)
    exposures = _compute_exposures(surface)[*grid.strip_coordinates]
    blocks = BlockLayout(
        np.zeros(len(areas), int),
        areas,
        radii,
        exposures.reshape(-1, STRIP_COUNT),
        grid.find_adjacent_cells(),
    )

    point_indices, cells, fractions, displacements = _pair_points(observations, surface, blocks)
    strip_indices = grid.find_strips(cells, fractions)
    normals, curvatures = normals.take(strip_indices, axis=1), strip_curvatures[strip_indices]
    offsets = dot(normals, displacements)
    location_factors, profile_factors = observations.compute_mirror_weights(point_indices, displacements)
    pairs = Pairs(
        point_indices,
        strip_indices,
        exposures[strip_indices],
        observations.weights[point_indices] * profile_factors,
        observations.weight_variances[point_indices] * profile_factors**2,
        location_factors / profile_factors,
        observations.project_error_variances(point_indices, normals[None]),
        (1 - curvatures * offsets).clip(_MIN_VOLUME_FACTOR),
    )
    # A point that scatters along a bend, with variance v, lands outside it by v times the mean curvature.
    variances = parameters.scatter[cells] ** 2
    variances += observations.project_error_variances(point_indices, tangents.take(strip_indices, axis=2))
    offsets += curvatures * variances / 2

    # The scatter along the surface blurs a displacement, which the Laplacian represents.
    blurs = (parameters.total_scatter / grid.spacing).clip(0, 0.4).repeat(STRIP_COUNT) ** 2 / 2
    strip_design = sparse.diags_array(cosines, format="csr") @ grid.build_matrix(*grid.strips, blurs)
    # Third differences alone would leave every quadric free, which a small surface cannot determine.
    diameter = max(grid.cell_mask.shape)
    differences = sparse.vstack(
        [
            grid.build_difference_matrix(3),
            grid.build_difference_matrix(2) / (tuning.curvature_length * diameter),
        ],
        format="csr",
    )
    prior_scale = 1 / (tuning.ridge_prior * np.median(parameters.bandwidth))
    model = LinearModel(
        offsets[None],
        strip_curvatures[None],
        strip_design,
        LinearTerms(differences, -(differences @ surface.heights)[:, None]),
        LinearTerms(
            prior_scale * sparse.eye_array(grid.control_count, format="csr"),
            prior_scale * (surface.ridge_heights - surface.heights)[:, None],
        ),
        np.zeros(grid.control_count, int),
        np.array([diameter]),
    )
    return _SurfaceTerms(blocks, pairs, model)


def _pair_points(
    observations: Observations, surface: HeightField, blocks: BlockLayout
) -> tuple[Array, Array, Array, Array]:
    """Find the points whose nearest point on `surface` lies in a cell, within that cell's window.

    Returns the indices of the points and of the cells, the (2, n) fractions, and the (3, n) displacements.
    """
    grid = surface.grid
    radii = blocks.window_radii
    cell_centers = (np.arange(len(radii)), np.full((2, len(radii)), 0.5))
    centers = surface.evaluate_at(*cell_centers)
    normals = surface.compute_frames(*cell_centers)[1]
    # These map a displacement from a cell's center to its foot point's shift on the tangent plane, in cells.
    projections = (grid.axes[:2, :, None] - (grid.axes[:2] @ normals)[:, None] * normals) / grid.spacing
    levels = np.full((4, 1, len(radii)), -0.5 - _PROJECTION_TOLERANCE)
    half_spaces = np.hstack([np.vstack([projections, -projections]), levels])
    batches = []
    for point_indices, cells in observations.iterate_neighbors(
        centers, np.hypot(radii, 0.8 * blocks.sizes / grid.spacing), half_spaces
    ):
        cell_points = centers.take(cells, axis=1)
        vectors = observations.geometry.compute_displacements(
            cell_points, observations.points.take(point_indices, axis=1)
        )
        fractions = 0.5 + np.einsum("ain,in->an", projections.take(cells, axis=2), vectors)
        points = cell_points + vectors
        for _ in range(_PROJECTION_STEP_COUNT):
            fractions = surface.approach_foot_points(cells, fractions, points).clip(-1, 2)
        displacements = points - surface.evaluate_at(cells, fractions)
        is_paired = ((fractions >= 0) & (fractions < 1)).all(axis=0)
        is_paired &= dot(displacements, displacements) < radii[cells] ** 2
        batch = (point_indices, cells, fractions, displacements)
        batches.append([values.compress(is_paired, axis=-1) for values in batch])
    point_indices, cells, fractions, displacements = (
        np.concatenate(values, axis=-1) for values in zip(*batches, strict=True)
    )
    return point_indices, cells, fractions, displacements


def _concatenate_terms(terms: list[_SurfaceTerms]) -> _SurfaceTerms:
    """Join the problems of all surfaces into one, in which they compete for the points."""
    if len(terms) == 1:
        return terms[0]
    first_blocks = np.cumulative_sum([len(blocks.sizes) for blocks, _, _ in terms[:-1]], include_initial=True)
    layouts, pair_sets, models = [], [], []
    for index, ((blocks, pairs, model), first) in enumerate(
        zip(terms, first_blocks.astype(int), strict=True)
    ):
        layouts.append(replace(blocks, adjacent_pairs=first + blocks.adjacent_pairs))
        pair_sets.append(replace(pairs, strip_indices=STRIP_COUNT * first + pairs.strip_indices))
        models.append(replace(model, control_features=index + model.control_features))

    def join_terms(parts: list[LinearTerms]) -> LinearTerms:
        matrices, targets = zip(*parts, strict=True)
        return LinearTerms(sparse.block_diag(matrices, format="csr"), np.concatenate(targets))

    return _SurfaceTerms(
        BlockLayout(
            np.repeat(np.arange(len(terms)), [len(layout.sizes) for layout in layouts]),
            np.concatenate([layout.sizes for layout in layouts]),
            np.concatenate([layout.window_radii for layout in layouts]),
            np.concatenate([layout.strip_exposures for layout in layouts]),
            np.hstack([layout.adjacent_pairs for layout in layouts]),
        ),
        Pairs(
            *(np.concatenate([getattr(pairs, item.name) for pairs in pair_sets]) for item in fields(Pairs))
        ),
        LinearModel(
            np.hstack([model.offsets for model in models]),
            np.hstack([model.strip_curvatures for model in models]),
            sparse.block_diag([model.strip_design for model in models], format="csr"),
            join_terms([model.roughness for model in models]),
            join_terms([model.prior for model in models]),
            np.concatenate([model.control_features for model in models]),
            np.concatenate([model.extents for model in models]),
        ),
    )


def _to_strips(surface: HeightField, lengths: Array) -> float:
    """Return the median of (J,) `lengths` in strips."""
    return float(np.median(lengths)) * STRIPS_PER_SIDE / surface.grid.spacing


def _compute_exposures(surface: HeightField) -> Array:
    """Return the relative intensity in each strip of the whole grid: the interior, blurred by the scatter."""
    blur = max(_to_strips(surface, surface.parameters.total_scatter), 0.5)
    return ndimage.gaussian_filter((0.5 + surface.rim_margins).clip(0, 1), blur, mode="constant")


def _estimate_rim(surface: HeightField, densities: Array, tuning: SurfaceFitTuning) -> Array:
    """Return the `rim_margins` at which the (4 J,) `densities` of members fall to half of those inside."""
    depths = surface.grid.footprint_depths
    density_grid = np.zeros(depths.shape)
    density_grid[*surface.grid.strip_coordinates] = densities
    bandwidth = _to_strips(surface, surface.parameters.bandwidth)
    width = max(bandwidth, 1.0)
    totals, exposures = (
        ndimage.gaussian_filter(values, tuning.plateau_scale * width, mode="constant") + 1e-100
        for values in (density_grid, _compute_exposures(surface))
    )
    # Adding back the smoothed residual cancels the kernel's rounding of a convex rim, to second order.
    smoothed = ndimage.gaussian_filter(density_grid, width, mode="constant")
    smoothed += ndimage.gaussian_filter(density_grid - smoothed, width, mode="constant")
    step_slope = (2 - np.sqrt(0.5)) / (np.sqrt(2 * np.pi) * width)  # of a unit step after that filter
    distances = (smoothed * exposures / totals - 0.5) / step_slope
    margins = np.clip(distances, depths - max(tuning.rim_width * bandwidth, 1.0), depths)
    margins = ndimage.gaussian_filter(margins, 0.7)
    innermost = np.where(depths > 0, margins, -np.inf).argmax()
    margins.flat[innermost] = max(margins.flat[innermost], 1.0)  # a surface never vanishes
    return margins
