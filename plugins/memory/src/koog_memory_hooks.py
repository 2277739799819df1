"""The entry point of koog-memory. It imports nothing but the kernel."""
