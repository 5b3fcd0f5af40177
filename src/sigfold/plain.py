"""Values that are stored as JSON."""

from pydantic import BaseModel, ConfigDict


class PlainData(BaseModel):
    """Checked once, then trusted; written as JSON."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)
