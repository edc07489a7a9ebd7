"""Turn source text into plain facts."""
