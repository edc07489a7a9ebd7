"""Present results to people and to programs."""
