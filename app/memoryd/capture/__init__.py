"""What is kept of a coding session. Pure functions on the standard library, shared by the hooks and by import."""
