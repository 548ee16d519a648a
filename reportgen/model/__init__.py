"""The columnar model that every reader fills and every analysis reads."""
