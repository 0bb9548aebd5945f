"""Files in, typed values out, and back."""
