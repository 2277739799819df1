"""The entry point of koog-cli. It imports nothing but the kernel."""
