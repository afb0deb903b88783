"""`handful evaluate`: score methods on tasks, and report."""
