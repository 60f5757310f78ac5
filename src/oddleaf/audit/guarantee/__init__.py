"""Matchings of test tips with train tips, and the certificates that they give."""
