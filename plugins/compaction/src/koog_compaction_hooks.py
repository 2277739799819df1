"""The entry point of koog-compaction. It imports nothing but the kernel."""
