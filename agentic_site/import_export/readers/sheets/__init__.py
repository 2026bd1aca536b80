"""Reads sheets: CSV files and Excel workbooks, as people and other trackers save them."""
