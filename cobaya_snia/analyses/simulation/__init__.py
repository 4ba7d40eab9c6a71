"""Simulated surveys and light curves, written as files."""
