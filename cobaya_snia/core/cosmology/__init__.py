"""The expansion history: dark energy, distances and the sound horizon."""
