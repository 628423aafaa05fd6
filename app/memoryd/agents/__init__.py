"""Coding agents: the hooks that they run, and setting them up."""
