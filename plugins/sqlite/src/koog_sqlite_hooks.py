"""The entry point of koog-sqlite. It imports nothing but the kernel."""
