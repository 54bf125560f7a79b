"""From documents and their fields to tokens, terms and weights."""
