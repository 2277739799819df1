"""The entry point of koog-openai. It imports nothing but the kernel."""
