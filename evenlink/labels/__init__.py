"""Groups that are missing or uncertain: estimate them for prices, and allow for them in claims."""
