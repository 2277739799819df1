"""The entry point of koog-alibaba. It imports nothing but the kernel."""
