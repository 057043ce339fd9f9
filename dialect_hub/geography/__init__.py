"""Where speech comes from: locating speakers, distances between varieties, and maps."""
