"""What the checks of the population likelihood share."""
