"""The rules for copies, blocking calls and launch overhead that leave a device idle."""
