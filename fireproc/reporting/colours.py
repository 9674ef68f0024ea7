"""The colour of each label, the same in the report, the quick look and KML."""

COLOURS = {
    "fire": "#e4431b",
    "fixed": "#2563c9",
    "periodic": "#0e9f86",
    "recurring": "#9b4fd1",
    "non_forest": "#c9a24a",
}
NEUTRAL = "#8793a1"
