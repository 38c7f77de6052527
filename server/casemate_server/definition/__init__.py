"""What a case base says: features, plans, listed cases and settings, and their checks."""
