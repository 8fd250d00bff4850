"""The compiled core, whole or by chunks. `leastwise.reference` has the other solver."""
