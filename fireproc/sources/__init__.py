"""False hotspots: finding their sources in years of hotspots, the registry of them, and screening against it."""
