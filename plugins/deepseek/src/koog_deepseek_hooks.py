"""The entry point of koog-deepseek. It imports nothing but the kernel."""
