"""Designers' tables: spreadsheets in, and comparisons of what was learned out."""
