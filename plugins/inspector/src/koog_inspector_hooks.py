"""The entry point of koog-inspector. It imports nothing but the kernel."""
