"""Land cover: reading Sentinel-2, classifying it, and the classes under a hotspot's footprint."""
