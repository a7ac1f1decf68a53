"""The operations that every front calls. Each rule of the product lives here or below, never in a front."""
