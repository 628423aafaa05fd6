"""From the entries that a format reads to stored records. `importing` is the way in."""
