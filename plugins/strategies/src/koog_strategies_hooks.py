"""The entry point of koog-strategies. It imports nothing but the kernel."""
