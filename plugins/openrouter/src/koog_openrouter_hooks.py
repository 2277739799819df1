"""The entry point of koog-openrouter. It imports nothing but the kernel."""
