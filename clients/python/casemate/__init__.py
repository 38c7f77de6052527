"""The Casemate client."""
