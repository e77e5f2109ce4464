"""FastICA (Hyvärinen 1999): symmetric, with the log-cosh contrast.

It is written out because loading scikit-learn's takes 100 MB and longer than a fit, and because both of its uses here
choose their own start, so that no seed can change a result.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from velador.signals import Floats


def whitener(signals: NDArray[Any]) -> Floats:
    """Gives uncorrelated rows of unit variance, strongest first, and none for a rank that re-referencing took away."""
    variances, directions = np.linalg.eigh(np.cov(signals, bias=True))
    real = variances > 1e-9 * variances[-1]
    directions *= np.sign(directions[np.abs(directions).argmax(axis=0), np.arange(len(variances))])
    return np.asarray((directions[:, real] / np.sqrt(variances[real])).T[::-1])


def fast_ica(white: NDArray[Any], start: Floats, rounds: int = 200, tolerance: float = 1e-8) -> Floats:
    """The rotation, from `start`, that makes the rows of `white` most independent."""
    rotation = start
    for _ in range(rounds):
        bent = np.tanh(rotation.astype(white.dtype) @ white)
        slopes = 1 - np.einsum("ij,ij->i", bent, bent) / white.shape[1]
        left, _, right = np.linalg.svd(bent @ white.T / white.shape[1] - slopes[:, None] * rotation)
        rotation, last = left @ right, rotation
        if np.abs(np.einsum("ij,ij->i", rotation, last)).min() > 1 - tolerance:
            break
    return rotation
