"""Serve an agent over HTTP."""
