"""Transactions, and what differs between SQLite and PostgreSQL."""
