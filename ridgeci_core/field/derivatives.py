"""A density with its first two log derivatives: the only view of the estimate that later stages have."""

from dataclasses import dataclass, replace

import numpy as np

from ridgeci_core.arrays import Array, index_records
from ridgeci_core.symmetric import get_packed_indices, get_unpacking_indices


@dataclass(frozen=True)
class Derivatives:
    """A density and the derivatives of its logarithm at some points, with the bandwidth as unit length."""

    bandwidth: Array
    """The bandwidth at each point, in the geometry's unit."""
    density: Array
    """The density, per unit of area or volume."""
    effective_count: Array
    """The effective number of independent observations under a kernel whose peak is 1."""
    ungrouped_count: Array
    """The value of `effective_count` without groups."""
    window_coverage: Array
    """The window's coverage of the kernel: 1 at its edge, greater inside, and infinite without a window."""
    gradient: Array
    """(d, ...) gradient of the log density, in the geometry's tangent frame."""
    hessian: Array
    """(d (d + 1) / 2, ...) Hessian of the log density, packed as in `get_packed_indices`."""

    def __getitem__(self, index: Array | slice) -> Derivatives:
        return index_records(self, index)

    @property
    def precision(self) -> Array:
        """The inverse variance of a gradient component. That of an off-diagonal Hessian entry is double."""
        return 2 ** (1 + len(self.gradient) / 2) * self.effective_count

    def rotate_frame(self, direction_cosines: Array) -> Derivatives:
        """Express the gradient and Hessian in other orthonormal frames.

        Parameters
        ----------
        direction_cosines : ndarray of shape (new_dim, old_dim, n)
            The new axes at each point, in the current frame.

        Returns
        -------
        Derivatives
        """
        unpacking_indices = get_unpacking_indices(len(self.gradient))
        left_product = np.einsum("ian,abn->ibn", direction_cosines, self.hessian[unpacking_indices])
        i, j = get_packed_indices(len(direction_cosines))
        hessian = np.einsum("kbn,kbn->kn", left_product[i], direction_cosines[j])
        gradient = np.einsum("ian,an->in", direction_cosines, self.gradient)
        return replace(self, gradient=gradient, hessian=hessian)
