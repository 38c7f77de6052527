"""Revision and retention: how outcomes change the case base."""
