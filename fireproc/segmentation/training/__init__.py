"""Training the networks and MST++, and calibrating band thresholds."""
