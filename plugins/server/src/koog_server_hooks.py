"""The entry point of koog-server. It imports nothing but the kernel."""
