"""How a run keeps its caller informed."""

import logging
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sigfold.jobs.plan import Cost, Progress


class Watcher:
    """Says nothing but warnings, and agrees to nothing. The command line overrides each method."""

    def note(self, text: str) -> None:
        pass

    def warn(self, text: str) -> None:
        """Something that the caller must not miss."""
        from sigfold.options.keywords import in_keywords

        logging.getLogger("sigfold").warning(in_keywords(text))

    def accepts(self, estimate: "Cost") -> bool:
        """Asked before a run that is estimated at over an hour."""
        return False

    def progress(self, progress: "Progress") -> None:
        pass
