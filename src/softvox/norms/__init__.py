"""Measures, age and sex in; centiles out. It knows no images."""
