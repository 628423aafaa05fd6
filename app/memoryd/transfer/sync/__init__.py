"""Keeping a project in step with a folder that other stores also write."""
