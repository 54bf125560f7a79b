"""Formats with fixed fields: the MEDLINE family, RIS, lines and folders."""
