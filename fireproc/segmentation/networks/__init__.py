"""The trained segmentation networks: the default model and the U-Net baseline."""
