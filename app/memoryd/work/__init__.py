"""Sessions, scratchpads, tasks and events. The agent writes the summaries; memoryd keeps, orders and trims them."""
