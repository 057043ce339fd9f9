"""Figures and tables on a corpus and a model, and the page that holds them."""
