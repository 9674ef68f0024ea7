"""Finding and reading geostationary files, and the regional cube."""
