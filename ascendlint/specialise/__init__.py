"""The C++ partial evaluator: from an entry to its event program."""
