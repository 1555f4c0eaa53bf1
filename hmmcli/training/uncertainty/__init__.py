"""How far the data pins down a fitted model: standard errors and intervals."""
