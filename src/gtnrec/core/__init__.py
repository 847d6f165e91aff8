"""The types that every other folder shares: a log, histories, sparse rows, and the machine's limits."""
