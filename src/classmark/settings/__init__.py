"""Settings, and what each method declares."""
