"""What is particular to DNA, to span labels, to unspaced text and to spelling."""
