"""Everything that reads or writes a file. Nothing here knows any statistics."""
