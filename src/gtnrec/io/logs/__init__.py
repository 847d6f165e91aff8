"""From a table to a log, to features or to a list of items. `read.read_log` is the way in."""
