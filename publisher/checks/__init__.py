"""Checks on a release: that a folder is right, that a deployment is, and what has changed."""
