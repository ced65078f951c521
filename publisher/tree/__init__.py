"""Key tables to files: the data, the index, the browser client and the page."""
