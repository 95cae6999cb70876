"""The plots, drawn with matplotlib."""
