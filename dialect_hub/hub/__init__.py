"""Dialect models as files, and pushing them and datasets to the Hub."""
