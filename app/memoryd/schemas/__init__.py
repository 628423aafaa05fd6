"""The request and reply models, shared by every interface."""
