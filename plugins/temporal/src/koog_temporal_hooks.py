"""The entry point of koog-temporal. It imports nothing but the kernel."""
