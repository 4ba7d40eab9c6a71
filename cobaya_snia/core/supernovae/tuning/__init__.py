"""Accelerations: within 0.01 of the exact -2 ln L wherever they answer, and silent elsewhere."""
