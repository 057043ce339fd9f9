"""Corpora and transcriptions: reading them into one table, and storing that table."""
