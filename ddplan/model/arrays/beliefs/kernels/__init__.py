"""The inner loops of belief search on arrays. They allocate nothing."""
