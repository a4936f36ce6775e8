"""What the writers share: a model that can be rewritten to fit a format, and safe names."""
