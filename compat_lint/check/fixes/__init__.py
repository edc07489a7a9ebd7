"""The fixes of `check --fix`. To count them is cheap, so nothing here loads a parser at import."""
