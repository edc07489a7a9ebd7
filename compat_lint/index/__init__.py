"""What the code defines, imports and refers to, whatever the version is."""
