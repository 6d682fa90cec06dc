"""Report an audit: as sentences, as a table, and as one page that needs nothing else."""
