"""Building a report again."""

from sigfold.api.boundary import public
from sigfold.report.publish import publish
from sigfold.storage.store import Location


@public
def write_report(run: Location, *, gene_sets: Location | None = None) -> str:
    """Build `report.html` and its figures from stored findings, as `sigfold report` does.

    Parameters
    ----------
    run : path or Result
        The `out` of `run`, `evaluate`, `compare` or `explore`.
    gene_sets : path, optional
        A GMT file. A run's panel is tested for enrichment in each of its sets.

    Returns
    -------
    str
        Where the report is.
    """
    return publish(run, gene_sets)
