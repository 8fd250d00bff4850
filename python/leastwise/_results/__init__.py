"""What users get: fits, curves, inference, tables and plots."""
