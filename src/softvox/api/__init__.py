"""The public functions: paths or images in, a result that can save itself out."""
