"""The largest inputs that are read, set well above 2,000 samples by 60,000 genes."""

from sigfold.errors import InputError
from sigfold.memory import check_room_for

MAX_FILE_BYTES = 4 << 30
MAX_WHOLE_BYTES = 1 << 30  # For formats that are held in memory whole: Excel, CEL and CDF.
MAX_LINE_BYTES = 32 << 20
MAX_WORKSHEET_CELLS = 20_000_000
MAX_VALUES = 300_000_000
MAX_SAMPLES = 20_000
MAX_GENES = 1_000_000
MAX_TEXT_CELLS = 3_000_000
LARGEST_VALUE = 1e30


def check_values(source: str, n_values: int, unit: str = "values") -> None:
    check_size(source, n_values, MAX_VALUES, unit)
    check_room_for(source, n_values)


def check_size(source: str, size: int, limit: int, unit: str) -> None:
    if size > limit:
        raise InputError(
            f"{source} holds more than {limit:,} {unit}, which is sigfold's limit. "
            "Check that it is the right file, or keep only the samples and genes that you need."
        )
