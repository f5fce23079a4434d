"""Summaries of the rows that are linked to a target row: counts, sums and means, as of its time if it has one."""
