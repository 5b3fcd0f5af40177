"""How the samples group themselves. Values are (n_samples, n_genes), NaN where missing."""

import warnings

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fcluster, leaves_list, linkage
from scipy.spatial.distance import squareform

from sigfold.arrays import Floats, Ints, ratio
from sigfold.exploration.gene_tests import moments
from sigfold.options.spec import ExploreOptions
from sigfold.storage.records import Record, rounded

_HEAT_MAP_GENES = 30


def describe_structure(
    genes: list[str],
    by_gene: Floats,
    p: Floats,
    ids: list[str],
    labels: np.ndarray,
    k: int,
    options: ExploreOptions,
) -> tuple[Record, dict[str, pd.DataFrame]]:
    """Principal components, `k` clusters and a heat map. by_gene : (n_genes, n_samples)"""
    mean, sd, _ = moments(by_gene)
    variable, strongest = (
        np.argsort(key, kind="stable")[: options.cluster_genes] for key in (-sd, p)
    )
    chosen = strongest if options.cluster_on == "outcome" else variable
    scores, shares = principal_components(by_gene[variable].T)
    tree = average_linkage(by_gene[chosen].T)
    order = leaves_list(tree)
    clusters = {
        "average_linkage": pd.factorize(fcluster(tree, k, "maxclust"))[0] + 1,
        "k_means": pd.factorize(k_means(by_gene[chosen].T, k, options.seed))[0] + 1,
        "place_in_tree": np.argsort(order) + 1,
    }
    merges = pd.DataFrame(tree, columns=["left", "right", "height", "n_samples"])
    shown = chosen[:_HEAT_MAP_GENES]
    standard = (by_gene[shown] - mean[shown, None]) / sd[shown, None]
    who = {"sample": ids, "group": labels}
    tables = {
        "pca": pd.DataFrame({**who, "pc1": scores[:, 0], "pc2": scores[:, 1]}),
        "clusters": pd.DataFrame({**who, **clusters}),
        "tree": merges.astype({"left": int, "right": int, "n_samples": int}),
        "cluster_values": _heat_map(standard, [genes[gene] for gene in shown], ids, order),
    }
    shape = {
        "variance_explained": list(map(rounded, shares.tolist())),
        "clustering": {"n_genes": int(chosen.size), "chosen_by": options.cluster_on, "k": k},
    }
    return shape, tables


def _heat_map(standard: Floats, genes: list[str], ids: list[str], order: Ints) -> pd.DataFrame:
    """Samples in this order, and like genes together. standard : (n_genes, n_samples)"""
    alike = leaves_list(average_linkage(standard)) if len(genes) > 1 else np.zeros(1, int)
    return pd.DataFrame(
        {
            "gene": np.repeat(np.array(genes, object)[alike], len(ids)),
            "sample": np.tile(np.array(ids, object)[order], len(genes)),
            "standard_score": standard[alike][:, order].ravel(),
        }
    )


def centred(values: Floats) -> Floats:
    """A gap takes its gene's mean."""
    return np.nan_to_num(values - np.nanmean(values, axis=0))


def distances(values: Floats) -> Floats:
    """Euclidean over the genes that both samples have, scaled up to all genes, as in R's `dist`."""
    known, filled = 1.0 * ~np.isnan(values), centred(values)
    squares = filled**2 @ known.T
    sums = np.maximum(squares + squares.T - 2 * filled @ filled.T, 0)
    found = np.sqrt(ratio(sums * values.shape[1], known @ known.T))
    np.fill_diagonal(found, 0)
    return np.nan_to_num(found, nan=np.nanmax(found))  # Nothing shared counts as furthest apart.


def average_linkage(values: Floats) -> Floats:
    return linkage(squareform(distances(values), checks=False), "average")


def principal_components(values: Floats) -> tuple[Floats, Floats]:
    """The first two scores (n_samples, 2), and their shares of the variance."""
    padded = np.pad(centred(values), [(0, 0), (0, 1)])  # So that one gene has a second component.
    left, lengths, _ = np.linalg.svd(padded, full_matrices=False)
    scores = left[:, :2] * lengths[:2]
    signs = np.sign(scores[np.abs(scores).argmax(0), [0, 1]])  # LAPACK's own are arbitrary.
    return scores * signs, lengths[:2] ** 2 / (lengths**2).sum()


def k_means(values: Floats, k: int, seed: int) -> Ints:
    from sklearn.cluster import KMeans

    with warnings.catch_warnings(action="ignore"):  # Repeated samples may leave fewer clusters.
        return KMeans(k, n_init=10, random_state=seed).fit_predict(centred(values))
