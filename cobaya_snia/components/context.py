"""The whole input of the run whose defaults are being worked out.

Cobaya shows `get_modified_defaults` only the class's own block. Some defaults also depend on the
`params` block, or on the stored run that is being resumed, and Cobaya has no hook for those.
"""

import sys
from collections.abc import Mapping
from traceback import walk_stack
from typing import Any

from cobaya.input import update_info


def current_input() -> Mapping[str, Any]:
    """The input that Cobaya is filling with defaults; empty outside that, as in `cobaya-doc`."""
    for frame, _ in walk_stack(sys._getframe()):
        if frame.f_code is update_info.__code__:
            return frame.f_locals["info"]
    return {}
