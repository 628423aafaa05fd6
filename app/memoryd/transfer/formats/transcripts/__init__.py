"""The files in which coding agents record their sessions."""
