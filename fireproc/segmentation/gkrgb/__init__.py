"""GK-RGB: a Gaussian filter, k-means on the colours, and the clusters whose centre has a flame's colour."""
