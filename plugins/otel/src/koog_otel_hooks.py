"""The entry point of koog-otel. It imports nothing but the kernel."""
