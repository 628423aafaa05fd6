"""Sessions, phases and handoffs. The agent writes the summaries; we only keep, order and trim them."""
