"""The Dataset tab's row browser: the stored rows, their table, and the row that is open in it."""
