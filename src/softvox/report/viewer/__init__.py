"""What the viewer of every page is given. Its scripts lie in templates/viewer."""
