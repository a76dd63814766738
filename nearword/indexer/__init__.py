"""From documents to segments: postings, document vectors and normalisers."""
