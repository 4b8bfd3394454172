"""Models, from the hub, a folder or a GGUF file."""
