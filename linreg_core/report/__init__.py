"""Presents a fit as sentences, tables and files."""
