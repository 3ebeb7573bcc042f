"""Parameters against their documented ranges, and accesses against their buffers."""
