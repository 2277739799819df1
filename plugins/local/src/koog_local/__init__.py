"""Models that run inside your own process, with no key."""
