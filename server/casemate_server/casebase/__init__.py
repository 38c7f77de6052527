"""What a case base is: its definition, its file, and the tables that hold it."""
