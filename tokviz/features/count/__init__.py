"""What fills the context: the tokens of whole files."""
