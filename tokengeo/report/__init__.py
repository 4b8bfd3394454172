"""The book's machinery: what notebooks call to speak and record, and the build that collects them."""
