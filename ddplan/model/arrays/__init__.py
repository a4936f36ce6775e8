"""The array representation: a function of the state has an entry for each listed state."""
