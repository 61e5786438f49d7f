"""A Chat Completions request as OpenAI's API counts it. Its models have no template."""
