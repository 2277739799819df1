"""The entry point of koog-routing. It imports nothing but the kernel."""
