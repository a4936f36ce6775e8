"""Speed and memory targets. Run them with `make bench`, with nothing else running."""
