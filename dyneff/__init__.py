"""Preregistered intervention studies on learned world models.

The public names are in `__init__.pyi`. Each is imported when it is first used, so that quick commands stay quick.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
