"""Runs the engine over many files: configuration, cache, processes, suppression and repairs."""
