"""The dashboard: its page, and the same views as one file."""
