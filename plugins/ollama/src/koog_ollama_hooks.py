"""The entry point of koog-ollama. It imports nothing but the kernel."""
