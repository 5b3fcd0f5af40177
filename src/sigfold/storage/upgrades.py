"""From each released format of a file to the next. Files are upgraded as they are read.

A new layout of `job.json` or `model.json` adds a function to that file's list.
"""

from sigfold.storage.records import Record, Upgrades


def _job_from_format_1(job: Record) -> Record:
    return job | {"code": "sigfold 0.1.0"}


JOB_UPGRADES: Upgrades = [_job_from_format_1]
