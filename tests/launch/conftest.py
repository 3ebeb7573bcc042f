from halving_edits import check  # noqa: F401
