"""The hotspot table, other people's tables, and fire events."""
