"""The entry point of koog-chat. It imports nothing but the kernel."""
