"""Runs agents on a fleet of Temporal workers."""
