"""The extension module, which calls the C library."""
