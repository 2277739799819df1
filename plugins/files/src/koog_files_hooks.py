"""The entry point of koog-files. It imports nothing but the kernel."""
