"""Text to records and back. Nothing here touches a database."""
