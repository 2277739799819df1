"""The entry point of koog-rag. It imports nothing but the kernel."""
