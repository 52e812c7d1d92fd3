class FerroError(Exception):
    """A problem that the user can fix. The command line prints it without a traceback."""
