"""A release for the warehouse: the key tables, and the SQL that joins them."""
