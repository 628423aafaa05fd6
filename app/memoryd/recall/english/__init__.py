"""All that recall knows of English in particular. Other languages are matched by the shapes of their words alone."""
