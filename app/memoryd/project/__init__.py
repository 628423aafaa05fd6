"""The user's project: which one a folder belongs to, and the readable files that sessions leave in it."""

from memoryd.project.detection import Detected, detect_project

__all__ = ["Detected", "detect_project"]
