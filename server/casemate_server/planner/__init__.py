"""One case base at work: its episodes, decisions and changes."""
