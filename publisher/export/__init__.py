"""A release for the warehouse: key tables, the SQL that joins them, and enriched logs."""
