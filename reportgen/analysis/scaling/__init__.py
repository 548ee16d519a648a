"""How time changes with the number of ranks or threads."""
