"""Reads and writes YAML and JSON files."""
