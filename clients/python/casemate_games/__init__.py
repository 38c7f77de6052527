"""Reference games, written as ordinary clients."""
