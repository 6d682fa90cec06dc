"""What even means for a graph."""
