"""The entry point of koog-a2a. It imports nothing but the kernel."""
