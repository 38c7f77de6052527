"""The stored cases, their columns and their ids."""
