"""Images in space: scans, label images, transforms, resampling, morphology and registration. No files."""
