"""Points in Excel workbooks."""
