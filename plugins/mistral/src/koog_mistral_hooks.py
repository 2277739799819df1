"""The entry point of koog-mistral. It imports nothing but the kernel."""
