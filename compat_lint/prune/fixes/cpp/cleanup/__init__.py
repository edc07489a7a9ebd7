"""The edits to C++ that follow from its settled checks, under `--thorough`."""
