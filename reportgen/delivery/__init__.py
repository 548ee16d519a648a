"""A report as an e-mail, and its way to a server."""
