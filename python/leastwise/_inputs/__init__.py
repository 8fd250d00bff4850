"""From a call's arguments to a problem of unlabelled arrays, and a schema for its results."""
