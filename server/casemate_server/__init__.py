"""The Casemate server."""
