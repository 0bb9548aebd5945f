"""Gray matter, white matter and CSF, as labels and as fractions."""
