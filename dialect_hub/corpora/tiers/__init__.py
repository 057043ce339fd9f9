"""Annotation files: Praat TextGrids, ELAN, EXMARaLDA and spoken-language TEI."""
