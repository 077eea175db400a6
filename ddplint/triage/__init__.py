"""From the logs and dumps of a hung job to what happened, and to the lines that could have caused it."""
