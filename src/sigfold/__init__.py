"""Small gene panels from expression data, with an honest word on whether they work."""

import lazy_loader

# The names in __init__.pyi are imported on first use, so that workers and `--help` start quickly.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
