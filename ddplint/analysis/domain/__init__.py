"""The values in which the analysis thinks."""
