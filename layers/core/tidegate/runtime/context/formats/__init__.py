"""How each kind of value that JSON lacks is written and read. Stored values name these formats."""
