"""Switching a program over, and timing it. `import leastwise` does not load this package."""
