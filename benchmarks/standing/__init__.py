"""The model that finds standing instructions: its corpus, and the script that fits it."""
