"""The entry point of koog-mcp. It imports nothing but the kernel."""
