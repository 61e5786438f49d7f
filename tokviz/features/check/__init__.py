"""Does a text come back from its ids?"""
