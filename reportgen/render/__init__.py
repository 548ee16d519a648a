"""From blocks and tables to outputs: HTML, PDF, JSON and CSV."""
