"""Looking after a case base: its cases, backups, exports and merges."""
