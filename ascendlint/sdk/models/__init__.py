"""The functions that rows of the API tables name as their `model`."""
