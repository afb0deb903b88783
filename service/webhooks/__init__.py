"""Tell the operator's endpoints of events, as Standard Webhooks specifies."""

from handful.service.webhooks.sending import Courier
from handful.service.webhooks.store import announce, drop_orphans
