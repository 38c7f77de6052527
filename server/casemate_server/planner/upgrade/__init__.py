"""Reads what release 0.1.0 stored: its exports, and its stores and backups, which hold the same state."""
