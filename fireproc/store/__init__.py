"""Files on any fsspec storage: finding, reading and safely writing them."""
