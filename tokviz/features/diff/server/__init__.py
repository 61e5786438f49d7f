"""A running llama.cpp or vLLM server as one side of a comparison."""
