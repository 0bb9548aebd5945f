"""The block mode: an autoencoder of 8×8 blocks."""
