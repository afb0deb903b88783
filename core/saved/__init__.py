"""A classifier as it is saved, sent to a server and fetched from one."""
