"""HTTP in both directions, and the rules about addresses."""
