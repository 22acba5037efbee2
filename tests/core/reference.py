"""A slow, direct float64 implementation of the method, against which the optimized code is tested.

Throughout, `data` is the (n, d) sample, `x` holds (m, d) evaluation points, and `h` is the bandwidth.
"""

import numpy as np

MAX_PAIRS_PER_BLOCK = 400_000


def compute_derivatives(x, data, h, weights=None):
    """Return the density (B, m), gradient (B, m, d) and Hessian (B, m, d, d) for (B, n) `weights`."""
    n, d = data.shape
    if weights is None:
        weights = np.full((1, n), 1 / n)
    block_sums = []
    for block in np.array_split(x, 1 + len(x) * n // MAX_PAIRS_PER_BLOCK):
        u = (data[:, None] - block) / h
        kernel = np.exp(-(u**2).sum(-1) / 2) / (2 * np.pi * h**2) ** (d / 2)
        hessian_factor = (u[..., None] * u[..., None, :] - np.eye(d)) / h**2
        terms = kernel, kernel[..., None] * u / h, kernel[..., None, None] * hessian_factor
        block_sums.append([np.tensordot(weights, term, 1) for term in terms])
    return [np.concatenate(blocks, axis=1) for blocks in zip(*block_sums, strict=True)]


def compute_statistics(x, data, h, *, log=True, r=1, weights=None, window=None):
    """Return the density, p, z and lambda_(r+1), each (B, m). `window` is a fine uniform grid of points."""
    n, d = data.shape
    density, gradient, hessian = compute_derivatives(x, data, h, weights)
    gradient_variance = density / (2 * (4 * np.pi) ** (d / 2) * n * h ** (d + 2))
    if log:
        gradient = gradient / density[..., None]
        hessian = hessian / density[..., None, None] - gradient[..., None] * gradient[..., None, :]
        gradient_variance = gradient_variance / density**2
    if window is not None:
        window_density, window_gradient, window_hessian = compute_derivatives(x, window, h)
        window_gradient = window_gradient / window_density[..., None]
        gradient = gradient - window_gradient
        hessian = (
            hessian
            - window_hessian / window_density[..., None, None]
            + window_gradient[..., None] * window_gradient[..., None, :]
        )
    eigenvalues, eigenvectors = np.linalg.eigh(hessian)
    eigenvalues = eigenvalues[..., ::-1]
    normals = eigenvectors[..., : d - r]
    p = np.linalg.norm(np.einsum("...ij,...i->...j", normals, gradient), axis=-1)
    hessian_variance = gradient_variance / (2 * h**2)
    sine_squared = np.minimum(p**2 / (gradient**2).sum(-1), 0.5)
    eigenvalue_gap = eigenvalues[..., r - 1] - eigenvalues[..., r]
    gradient_cost = p**2 / gradient_variance
    rotation_cost = eigenvalue_gap**2 * sine_squared * (1 - sine_squared) / hessian_variance
    curvature_cost = np.maximum(eigenvalues[..., r], 0) ** 2 / (3 * hessian_variance)
    z = np.sqrt(gradient_cost * rotation_cost / (gradient_cost + rotation_cost) + curvature_cost)
    return density, p, z, eigenvalues[..., r]


def run_mean_shift(start_points, data, h, r=1, steps=60):
    """Run `steps` iterations of subspace constrained mean shift on the log density from `start_points`."""
    x = start_points.copy()
    d = data.shape[1]
    for _ in range(steps):
        (density,), (gradient,), (hessian,) = compute_derivatives(x, data, h)
        log_gradient = gradient / density[:, None]
        log_hessian = hessian / density[:, None, None] - log_gradient[:, :, None] * log_gradient[:, None]
        normals = np.linalg.eigh(log_hessian)[1][..., : d - r]
        x += h**2 * np.einsum("mij,mkj,mk->mi", normals, normals, log_gradient)
    return x


def compute_threshold(data, ridge_points, h, *, statistic, bootstrap, log, rho, n_boot, alpha=0.1, seed=0):
    """Return the paper's bootstrap quantile in the plane, resampling every point individually.

    The supremum is over `ridge_points` and the `rho` sublevel set on a grid of spacing h / 4.
    """
    n = len(data)
    rng = np.random.default_rng(seed)
    statistic_index = 1 if statistic == "raw" else 2
    x = ridge_points
    if rho:
        axes = [np.arange(low, high, h / 4) for low, high in zip(data.min(0), data.max(0), strict=True)]
        grid = np.stack(np.meshgrid(*axes), -1).reshape(-1, 2)
        density_floor = np.quantile(compute_statistics(data, data, h)[0], 0.05)
        with np.errstate(all="ignore"):
            (density,), (p,), (z,), (curvature,) = compute_statistics(grid, data, h, log=log)
        is_in_sublevel_set = (p <= rho) & (curvature < 0) if statistic == "raw" else z <= rho
        x = np.r_[ridge_points, grid[(density >= density_floor) & is_in_sublevel_set]]
    if bootstrap == "empirical":
        weights = rng.multinomial(n, np.full(n, 1 / n), n_boot) / n
    else:
        multipliers = rng.normal(size=(n_boot, n))
        weights = (1 + multipliers - multipliers.mean(1, keepdims=True)) / n
    replicates = compute_statistics(x, data, h, log=log, weights=weights)[statistic_index]
    estimate = compute_statistics(x, data, h, log=log)[statistic_index]
    return np.quantile(np.abs(replicates - estimate).max(1), 1 - alpha)


def compute_threshold_on_points(x, data, h, *, groups=None, raw=False, **options):
    """Return the 90% quantile of the supremum over `x` of z*, or p* if `raw`, resampling whole `groups`."""
    if groups is None:
        groups = np.arange(len(data))
    group_count = groups.max() + 1
    rng = np.random.default_rng(0)
    weights = rng.multinomial(group_count, np.full(group_count, 1 / group_count), 1500)[:, groups]
    _, p, z, _ = compute_statistics(x, data, h, weights=weights / weights.sum(1, keepdims=True), **options)
    return np.quantile((p if raw else z).max(1), 0.9)
