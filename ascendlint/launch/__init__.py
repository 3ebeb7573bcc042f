"""From calls to launches: an operator's definition, its tiling function, examples and search."""
