"""What everything else is written in: dtypes, shapes, literals, nests, errors and file writing."""
