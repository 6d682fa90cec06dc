"""Places where lists are shown, each with its own options and live prices."""
