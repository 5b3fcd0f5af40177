"""Each gene's AUC in many training sets, from one pass over its samples in sorted order.

The training sets are the innermost loop, so that it vectorises.
"""

import numpy as np
from numpy.typing import NDArray

from sigfold.arrays import Bools, Floats
from sigfold.jit import kernel

Counts = NDArray[np.int32]
N_TALLIES = 6


@kernel
def gene_aucs(
    order: NDArray[np.uint16],
    ties_next: Bools,
    n_present: NDArray[np.int64],
    roles: Counts,
    tallies: Counts,
    aucs: Floats,
) -> None:
    """Write (n_genes, n_problems). A tie counts one half. NaN if a gene is constant in training,
    or lacks a class.

    order : (n_genes, n_samples), each gene's samples from its lowest value, gaps last
    ties_next : (n_genes, n_samples), whether the next of those has the same value
    n_present : (n_genes,)
    roles : (2, n_samples + 1, n_problems), 1 for training controls and for cases; then their sums
    tallies : scratch (N_TALLIES, n_problems)
    """
    twice_wins, below, n_cases = tallies[0], tallies[1], tallies[2]
    tied_controls, tied_cases, widest_run = tallies[3], tallies[4], tallies[5]
    is_control, is_case = roles[0], roles[1]
    for gene in range(order.shape[0]):
        for k in range(below.size):
            twice_wins[k] = below[k] = tied_controls[k] = tied_cases[k] = widest_run[k] = 0
            n_cases[k] = is_case[-1, k]
        is_in_run = False
        for place in range(n_present[gene]):
            control, case = is_control[order[gene, place]], is_case[order[gene, place]]
            if not (is_in_run or ties_next[gene, place]):
                for k in range(below.size):
                    twice_wins[k] += -case[k] & (below[k] + below[k])
                    below[k] += control[k]
                continue
            for k in range(below.size):
                tied_controls[k] += control[k]
                tied_cases[k] += case[k]
            is_in_run = ties_next[gene, place]
            for k in range(0 if is_in_run else below.size):
                twice_wins[k] += tied_cases[k] * (below[k] + below[k] + tied_controls[k])
                below[k] += tied_controls[k]
                widest_run[k] = max(widest_run[k], np.int32(tied_controls[k] + tied_cases[k]))
                tied_controls[k] = tied_cases[k] = 0
        for place in range(n_present[gene], order.shape[1]):
            for k in range(below.size):
                n_cases[k] -= is_case[order[gene, place], k]
        for k in range(below.size):
            n_pairs = np.float64(n_cases[k]) * below[k]
            is_usable = (n_pairs > 0) & (widest_run[k] < n_cases[k] + below[k])
            aucs[gene, k] = twice_wins[k] / (2 * n_pairs) if is_usable else np.nan
