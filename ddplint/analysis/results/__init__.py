"""What a `forward` returns in train mode and in eval mode, as far as its own file shows."""
