"""Results to look at and take away: the HTML report, the quick look of a scene, and exported tables."""
