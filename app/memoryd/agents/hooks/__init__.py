"""The hook. It runs on every prompt, so nothing here may import pydantic, httpx or the database early."""
