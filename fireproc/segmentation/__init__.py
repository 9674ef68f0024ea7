"""Flame and smoke in photos: reading images, the segmenters, and scoring them."""
