"""Each library's stages, and its models replayed step by step."""
