"""`handful.client`, from handful-client. Where Handful is installed too, its folder wins."""

import sys

from handful_client import *  # noqa: F403  For type checkers.

for _name, _module in list(sys.modules.items()):
    if _name.partition(".")[0] == "handful_client":
        sys.modules[_name.replace("handful_client", __name__, 1)] = _module
