"""The entry point of koog-shell. It imports nothing but the kernel."""
