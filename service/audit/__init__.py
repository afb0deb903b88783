"""List and expire the audit trail. `platform/database/audit.py` writes it."""

from handful.service.audit.actions import expire_audit, forget_names
