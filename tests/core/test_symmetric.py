import numpy as np
import pytest

from ridgeci_core.symmetric import compute_eigensystem, compute_eigenvalues, get_packed_indices


def make_test_matrices(dim):
    """Return two stacks: random matrices with -I and zero, and matrices with repeated eigenvalues."""
    rng = np.random.default_rng(0)
    gaussian = rng.normal(size=(200, dim, dim))
    general = np.r_[gaussian + gaussian.mT, [-np.eye(dim), np.zeros((dim, dim))]]
    rotations = np.linalg.qr(gaussian)[0]
    degenerate = rotations * rng.integers(-1, 2, (200, 1, dim)) @ rotations.mT
    return general, degenerate


@pytest.mark.parametrize("dim", [2, 3, 4])
def test_eigenvalues_match_numpy(dim):
    general, degenerate = make_test_matrices(dim)
    for matrices, tolerance in [(general, 1e-9), (degenerate, 1e-7)]:  # a double root halves the precision
        expected = np.linalg.eigvalsh(matrices).T[::-1]
        np.testing.assert_allclose(
            compute_eigenvalues(matrices[:, *get_packed_indices(dim)].T), expected, atol=tolerance
        )


@pytest.mark.parametrize("magnitude", [1e-80, 1, 1e80])
@pytest.mark.parametrize("dim", [2, 3, 4, 5, 6])
def test_eigenvectors_are_orthonormal_and_reconstruct_matrix(dim, magnitude):
    matrices = np.concatenate(make_test_matrices(dim))
    values, vectors = compute_eigensystem(matrices[:, *get_packed_indices(dim)].T * magnitude)
    assert (np.diff(values, axis=0) <= 0).all()
    assert np.abs(np.einsum("kin,lin->nkl", vectors, vectors) - np.eye(dim)).max() < 1e-13
    assert np.abs(np.einsum("kin,kn,kjn->nij", vectors, values / magnitude, vectors) - matrices).max() < 1e-13
