"""Runs the cases and the suites on a device, and keeps and reports their outcomes."""
