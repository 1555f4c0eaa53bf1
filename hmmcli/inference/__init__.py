"""What the commands find out about sequences and models, before it takes any format."""
