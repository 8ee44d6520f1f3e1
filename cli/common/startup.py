"""Starting quickly. For one photo, loading the libraries takes longer than coding it."""

import sys
from contextlib import suppress
from importlib import import_module

# Numba looks for these as it loads, to offer features that we do not use.
_NUMBA_EXTRAS = ("scipy.linalg.cython_blas", "cffi", "yaml")
_LOOKING_MODULES = ("numba.np.arraymath", "numba.core.typing.cffi_utils")


def load_numba_lightly() -> None:
    """Call before the encoders are imported. Only a command may: a program could want those features."""
    if "numba" in sys.modules:
        return
    hidden = [name for name in _NUMBA_EXTRAS if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]  # None makes an import fail at once
    try:
        for name in _LOOKING_MODULES:
            with suppress(ModuleNotFoundError):  # another Numba then only starts more slowly
                import_module(name)
    finally:
        for name in hidden:
            del sys.modules[name]
