"""What can differ between ranks, what communicates among which ranks, and where the first decides the second."""
