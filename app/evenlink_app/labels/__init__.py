"""Which labels to get, where few are known."""
