"""What is kept of a coding session. Pure functions that are quick to import, shared by the hooks and by import."""
