"""The entry point of koog-testing. It imports nothing but the kernel."""
