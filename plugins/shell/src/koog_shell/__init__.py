"""A tool that runs shell commands, with approval."""
