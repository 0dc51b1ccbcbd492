"""Tables: CSV, Excel, JSON Lines and DataFrames."""
