"""The entry point of koog-cost. It imports nothing but the kernel."""
