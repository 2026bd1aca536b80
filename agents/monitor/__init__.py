"""The sessions that coding agents keep on this machine, beside our own."""
