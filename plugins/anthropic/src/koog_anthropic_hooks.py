"""The entry point of koog-anthropic. It imports nothing but the kernel."""
