"""The routes. Most are made from their verbs; those that stream, or are no verb, are written by hand."""
