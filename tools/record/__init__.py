"""Make the recordings that the package ships."""
