"""The evidence that ranking weighs. Each signal gives every record a number."""
