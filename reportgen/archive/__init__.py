"""A plain folder of bundles and reports, with an index, trends and a baseline for comparisons.

The bundles are the only truth. Every other file can be made again from them.
"""
