"""From a request to lists: the mix of signals, filters, exact top-k and explanations."""
