"""The sections and finding rules of other packages."""
