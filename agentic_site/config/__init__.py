"""Where the data folder is and how it is configured. None of it loads Django's apps."""
