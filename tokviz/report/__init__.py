"""What a report is made of, and how it is drawn in a terminal and in HTML."""
