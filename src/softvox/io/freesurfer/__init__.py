"""A subject's folder, as FreeSurfer's recon-all leaves it."""
