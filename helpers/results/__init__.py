"""What `measure`, `compare` and `sweep` return: statistics, tables, charts, reports and files."""
