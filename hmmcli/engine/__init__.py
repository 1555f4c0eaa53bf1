"""The recurrences. Arrays in, arrays out: no names, files or terminals."""
