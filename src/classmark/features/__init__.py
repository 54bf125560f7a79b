"""From documents to weighted sparse rows."""
