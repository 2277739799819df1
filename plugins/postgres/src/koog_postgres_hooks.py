"""The entry point of koog-postgres. It imports nothing but the kernel."""
