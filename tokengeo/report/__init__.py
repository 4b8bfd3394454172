"""What the book's pages call to write prose, show tables and pass findings to one another."""
