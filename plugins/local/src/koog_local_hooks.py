"""The entry point of koog-local. It imports nothing but the kernel."""
