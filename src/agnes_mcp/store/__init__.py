"""The SQLite database that every process of one user shares."""
