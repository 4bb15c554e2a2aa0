"""What is computed: the network, its initial weights and its training rows. No gradient arithmetic."""
