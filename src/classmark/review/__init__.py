"""Work for reviewers: a queue that learns from their decisions, and an audit of stored labels."""
