"""The lessons: what the book's pages need beyond tokengeo. The plain install leaves them out."""
