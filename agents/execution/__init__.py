"""Carries out runs and processes on a worker."""
