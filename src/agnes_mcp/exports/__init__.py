"""Files coming out: the provider's original, kept unchanged, and the exports made from it."""
