"""The entry point of koog-google. It imports nothing but the kernel."""
