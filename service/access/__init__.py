"""Tenants, their keys, and the check of who is calling."""

from handful.service.access.keys import (
    MirroredKeys,
    any_key,
    applications,
    create_key,
    list_keys,
    revoke_key,
)
from handful.service.access.middleware import OPEN_PATHS, Access
from handful.service.access.tables import TenantRow
