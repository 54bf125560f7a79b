"""Methods that turn features into ranked labels."""
