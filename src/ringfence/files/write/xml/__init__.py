"""The formats that are XML: Excel's workbooks and KML."""
