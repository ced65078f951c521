"""What geopublish stores: paths, data files, headers, and the records of a release."""
