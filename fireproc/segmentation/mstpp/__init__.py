"""MST++ (Cai et al. 2022, arXiv 2204.07908): 31 spectral bands from an RGB photo, and segmenting by them."""
